"""A small graph in DBpedia's vocabulary, with its known faults, and the rows that it should give."""

PREFIXES = """
@prefix : <http://dbpedia.org/resource/> . @prefix dbo: <http://dbpedia.org/ontology/> .
@prefix dbp: <http://dbpedia.org/property/> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix geo: <http://www.w3.org/2003/01/geo/wgs84_pos#> . @prefix georss: <http://www.georss.org/georss/> .
@prefix owl: <http://www.w3.org/2002/07/owl#> . @prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
"""

VENUES = """
:North_Bowl a dbo:Venue, dbo:Stadium ; rdfs:label "North Bowl (Leeds)"@en, "Nordschüssel"@de ;
    georss:point "53.8 -1.5" ; dbp:capacity 99000 ;
    dbo:seatingCapacity "30000"^^xsd:nonNegativeInteger, "42000"^^xsd:nonNegativeInteger,
        "420002006"^^xsd:nonNegativeInteger ;
    owl:sameAs <http://de.dbpedia.org/resource/N>, <http://fr.dbpedia.org/resource/N>, <http://fr.dbpedia.org/resource/M>,
        <https://global.dbpedia.org/id/1>, <http://www.wikidata.org/entity/Q1> .
:Cape_Oval a dbo:CricketGround ; rdfs:label "Cape Oval"@en ; georss:point "33.9 18.4", "-33.9 18.4" ;
    dbp:capacity "25,000 (2019)"@en, ""@en .
:Old_Theatre a dbo:Theatre ; rdfs:label "Old Theatre"@en ; geo:lat "48.5"^^xsd:float ; geo:long "2.25"^^xsd:float .
:Two_Places a dbo:Venue ; rdfs:label "Two Places"@en ; geo:lat 1.5, 2.5 ; geo:long 3.5, 4.5 .
:Nowhere_Arena a dbo:Arena ; rdfs:label "Nowhere Arena"@en ; dbo:seatingCapacity 9000 .
:Big_Ferry a dbo:Ship ; rdfs:label "Big Ferry"@en ; georss:point "50 1" ; dbp:capacity 2000 .
"""
VENUE_ROWS = [
    {"name": "Cape Oval", "latitude": -33.9, "longitude": 18.4, "capacity": 25_000, "language_count": 1},
    {"name": "North Bowl", "latitude": 53.8, "longitude": -1.5, "capacity": 42_000, "language_count": 3},
    {"name": "Old Theatre", "latitude": 48.5, "longitude": 2.25, "capacity": None, "language_count": 1},
]

AWKWARD_NAMES = [
    "Ébène",
    "Éclair d'Or",
    "Øya",
    "Łąka",
    "Żubr",
    "AC/DZ",
    "!?!",
    "Salt & Sea",
    "東京",
    "東北",
    "Ångra",
    "ábaco",
]


def artists(names):
    return "".join(
        f"<http://dbpedia.org/resource/{name.replace(' ', '_')}> a dbo:{('Band', 'MusicalArtist')[number % 2]} ; "
        f'rdfs:label "{name} (band)"@en, "{name} (Gruppe)"@de .\n'
        for number, name in enumerate(names)
    )
