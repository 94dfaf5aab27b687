// Draws what map.py gives. Names come from users and crawls, so they reach the page through textContent alone.
(function () {
  const data = JSON.parse(document.getElementById("map-data").textContent);
  const [box, chooser] = ["map", "city"].map((id) => document.getElementById(id));
  const CITY_ZOOM = 9; // From here on, hotels and venues are named instead of cities.
  const REGION_ZOOM = 6;
  const MAX_LABELS = 150;
  const MAX_CITY_LABELS = 30;

  const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
  const middle = (places) => {
    const median = (axis) => places.map((place) => place.at[axis]).sort((a, b) => a - b)[places.length >> 1];
    return L.latLng(median("lat"), median("lng"));
  };

  function element(tag, text, className = "") {
    return Object.assign(document.createElement(tag), { textContent: text, className });
  }

  function decode(steps) {
    const ring = [];
    for (let i = 0, x = 0, y = 0; i < steps.length; i += 2) {
      x += steps[i];
      y += steps[i + 1];
      ring.push([y / data.unitsPerDegree, x / data.unitsPerDegree]);
    }
    return ring;
  }

  const place = ([name, lat, lng]) => ({ name, at: L.latLng(lat, lng) });
  const countries = data.countries.map((row) => ({ ...place(row), minZoom: row[3] }));
  const regions = data.regions.map((row) => ({ ...place(row), rings: row[3], hotels: [] }));
  const venues = data.venues.map((row) => ({ ...place(row), kind: "venue", about: `Venue${row[3] ? ` for ${row[3].toLocaleString("en")}` : ""}` }));
  const towns = data.cities.map((name) => ({ name, hotels: [] }));
  const hotels = data.hotels.map((row) => {
    const [town, region] = [towns[row[3]], regions[row[4]]];
    const about = `Hotel${town.name ? ` in ${town.name}` : ""}${region ? `. Region: ${region.name}` : ""}`;
    const hotel = { ...place(row), kind: "hotel", about };
    town.hotels.push(hotel);
    region?.hotels.push(hotel);
    return hotel;
  });
  const cities = towns.filter((town) => town.name).sort((a, b) => b.hotels.length - a.hotels.length);
  for (const city of cities) city.at = middle(city.hotels);

  box.hidden = false;
  const map = L.map(box, { preferCanvas: true, maxZoom: 17, zoomSnap: 0.25, scrollWheelZoom: false });
  map.attributionControl.setPrefix("Leaflet").addAttribution("Made with Natural Earth");
  L.control.scale({ imperial: false }).addTo(map);
  // The wheel scrolls the page until the reader has turned to the map.
  map.on("focus", () => map.scrollWheelZoom.enable()).on("blur", () => map.scrollWheelZoom.disable());

  // A city opens on its centre. Its airport hotels, or one with wrong coordinates, would squeeze the others together.
  function centreOf(city) {
    const distances = city.hotels.map((hotel) => hotel.at.distanceTo(city.at)).sort((a, b) => a - b);
    const [share, leastMetres] = map.getSize().x < 600 ? [0.5, 2500] : [0.7, 5000];
    const reach = Math.max(distances[Math.floor(share * distances.length)], leastMetres);
    return [...city.hotels, ...venues].filter((each) => each.at.distanceTo(city.at) <= reach);
  }

  function show(city) {
    const places = city ? centreOf(city) : hotels;
    map.fitBounds(places.map((each) => each.at), { padding: [30, 30], maxZoom: 14, animate: false });
    chooser.value = city ? cities.indexOf(city) : "";
  }

  function marker(each) {
    return L.circleMarker(each.at).bindPopup(() => {
      const popup = element("div", "");
      popup.append(element("b", each.name), element("div", each.about));
      return popup;
    });
  }

  show();
  const polygon = (rings) => L.polygon(rings.map(decode), { interactive: false });
  const layers = {
    land: L.featureGroup(data.land.filter((rings) => rings.length).map(polygon)),
    regions: L.featureGroup(regions.map((region) => polygon(region.rings))),
    venues: L.featureGroup(venues.map(marker)),
    hotels: L.featureGroup(hotels.map(marker)),
  };
  const labels = L.layerGroup();

  function paint() {
    const style = getComputedStyle(box);
    const colour = (name) => style.getPropertyValue(`--${name}`).trim();
    const zoom = map.getZoom();
    const radius = zoom >= CITY_ZOOM ? 5.5 : zoom >= 4 ? 3.5 : 2.5;
    const [land, region] = [colour("land"), colour("region")];
    layers.land.setStyle({ color: colour("coast"), weight: 0.8, fillColor: land, fillOpacity: 1 });
    layers.regions.setStyle({ stroke: zoom >= REGION_ZOOM, fill: zoom >= REGION_ZOOM, color: region, weight: 1, opacity: 0.6, fillOpacity: 0.05 });
    layers.venues.setStyle({ radius, color: colour("venue"), weight: radius / 2.2, fillColor: land, fillOpacity: 1 });
    layers.hotels.setStyle({ radius, color: land, weight: 0.8, fillColor: colour("accent"), fillOpacity: 1 });
  }

  const ruler = document.createElement("canvas").getContext("2d");
  ruler.font = "600 12px system-ui, sans-serif";

  // Where a label may stand: each spot is a step from its point, in pixels, in the order in which they are tried.
  const around = (radius) => [0, 6, 9, 3, 11, 1, 7, 5, 10, 2, 8, 4].map((hour) =>
    L.point(Math.cos((hour * Math.PI) / 6), Math.sin((hour * Math.PI) / 6)).multiplyBy(radius).round());
  const SPOTS = {
    beside: around(8),
    afar: [26, 46, 70, 100].flatMap(around), // With a line back to the point.
    centred: [0, -20, 20, -50, 50, -90, 90].map((down) => L.point(0, down)),
  };

  // The most important names are placed first, each at the first spot where it covers nothing.
  function label() {
    labels.clearLayers();
    const [zoom, size, view] = [map.getZoom(), map.getSize(), map.getBounds()];
    const visible = (places) => places.filter((each) => view.contains(each.at));
    const frame = L.bounds([0, 0], size);
    const taken = [L.bounds([0, 0], [50, 80]), L.bounds([0, size.y - 22], size)]; // The controls.
    let placed = 0;

    function add({ name, at }, kind, spots, onClick) {
      if (placed >= MAX_LABELS) return false;
      const point = map.latLngToContainerPoint(at);
      const extent = L.point(Math.min(Math.ceil(ruler.measureText(name).width) + 4, 240), 15);
      for (const step of SPOTS[spots]) {
        const side = L.point(Math.sign(step.x) - 1, Math.sign(step.y) - 1);
        const corner = step.add(extent.scaleBy(side).divideBy(2));
        const area = L.bounds(point.add(corner), point.add(corner).add(extent));
        if (!frame.contains(area) || taken.some((other) => other.overlaps(area))) continue;
        taken.push(area);
        placed += 1;
        if (spots === "afar") {
          const line = [at, map.containerPointToLatLng(point.add(step))];
          L.polyline(line, { color: "#8793a2", weight: 1, interactive: false }).addTo(labels);
        }
        const icon = L.divIcon({ html: element("span", name), className: `label ${kind}`, iconSize: extent, iconAnchor: corner.multiplyBy(-1) });
        const shown = L.marker(at, { icon, keyboard: false, interactive: Boolean(onClick) }).addTo(labels);
        if (onClick) shown.on("click", onClick);
        return true;
      }
      return false;
    }

    const named = zoom >= CITY_ZOOM ? [...visible(hotels), ...visible(venues)] : [];
    for (const each of named) {
      const point = map.latLngToContainerPoint(each.at);
      taken.push(L.bounds(point.subtract([5, 5]), point.add([5, 5])));
    }
    for (const city of zoom < CITY_ZOOM ? visible(cities) : []) {
      if (placed >= MAX_CITY_LABELS) break;
      const name = `${city.name.replace(/, [A-Z]{2}$/, "")} · ${city.hotels.length}`;
      add({ name, at: city.at }, "city", "beside", () => show(city));
    }
    const crowded = named.filter((each) => !add(each, each.kind, "beside"));
    for (const region of zoom >= CITY_ZOOM - 1 ? regions : []) {
      const own = visible(region.hotels);
      if (view.contains(region.at)) add(region, "region", "centred");
      else if (own.length) add({ name: region.name, at: middle(own) }, "region", "centred");
    }
    for (const each of crowded.slice(0, MAX_LABELS)) add(each, each.kind, "afar");
    for (const country of zoom < CITY_ZOOM - 1 ? visible(countries) : []) {
      if (zoom >= country.minZoom + 1) add(country, "country", "centred");
    }
  }

  // The list names even the places that lie too close together for a label.
  function list() {
    const view = map.getBounds();
    const inView = document.getElementById("in-view");
    const [ownHotels, ownVenues] = [hotels, venues].map((places) => places.filter((each) => view.contains(each.at)));
    inView.querySelector("summary").textContent = `In view: ${count(ownHotels.length, "hotel")} and ${count(ownVenues.length, "venue")}`;
    const places = [...ownHotels, ...ownVenues];
    const lines = places.length > 300 ? ["Zoom in to list them."] : places.map((each) => `${each.name}. ${each.about}`);
    inView.querySelector("ul").replaceChildren(...lines.map((line) => element("li", line)));
  }

  paint();
  for (const layer of [...Object.values(layers), labels]) layer.addTo(map);
  map.on("zoomend", paint).on("moveend", label).on("moveend", list);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", paint);
  label();
  list();
  cities.forEach((city, number) => chooser.add(new Option(`${city.name} (${count(city.hotels.length, "hotel")})`, number)));
  chooser.addEventListener("change", () => show(cities[chooser.value]));
})();
