select live_run.as_of, hotels.hotel_id, hotels.name, count(*) as members
from {{ source('nextstay', 'recommendations') }} as recommendations
join {{ source('nextstay', 'hotels') }} as hotels using (hotel_id)
cross join {{ source('nextstay', 'live_run') }} as live_run
where recommendations.rank = 1
group by all
