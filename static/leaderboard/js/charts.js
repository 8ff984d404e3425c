// Draws every .chart. Plotly is large, so it is fetched only once the page has loaded.
const CONFIG = { displayModeBar: false, responsive: true, showSendToCloud: false, showTips: false };
const charts = [...document.querySelectorAll(".chart")].map((element) => ({
  element,
  source: element.querySelector("script").textContent,
}));

const variable = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();

function resolveColour(_key, value) {
  const name = typeof value === "string" && /^var\((--[\w-]+)\)$/.exec(value)?.[1];
  return (name && variable(name)) || value;
}

function template() {
  const [text, muted, line, panel] = ["--text", "--muted", "--line", "--panel"].map(variable);
  const axis = { gridcolor: line, linecolor: line, zeroline: false, automargin: true, fixedrange: true, title: { standoff: 8, font: { size: 12 } } };
  return {
    layout: {
      font: { family: variable("--sans"), size: 12, color: muted },
      paper_bgcolor: panel,
      plot_bgcolor: panel,
      margin: { l: 12, r: 16, t: 14, b: 12 },
      xaxis: axis,
      yaxis: axis,
      hovermode: "closest",
      hoverlabel: { bgcolor: panel, bordercolor: line, font: { color: text, family: variable("--sans") }, align: "left" },
      legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom", font: { color: text }, traceorder: "normal" },
    },
  };
}

function draw({ element, source }) {
  const { data, layout } = JSON.parse(source, resolveColour);
  return Plotly.react(element, data, { template: template(), ...layout }, CONFIG);
}

function followLinks(element) {
  const address = ({ points: [point] }) => (/^\/(?!\/)/.test(point.customdata) ? point.customdata : null);
  element.on("plotly_click", (event) => address(event) && location.assign(address(event)));
  element.on("plotly_hover", (event) => element.classList.toggle("on-link", Boolean(address(event))));
  element.on("plotly_unhover", () => element.classList.remove("on-link"));
}

async function drawAll() {
  for (const chart of charts) {
    await draw(chart);
    followLinks(chart.element);
    chart.element.dataset.drawn = "";
  }
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => charts.forEach(draw));
}

function loadPlotly() {
  const onerror = () => charts.forEach(({ element }) => element.append("The chart did not load. Its figures are in the table."));
  document.head.append(Object.assign(document.createElement("script"), { src: charts[0].element.dataset.plotly, onload: drawAll, onerror }));
}

if (document.readyState === "complete") loadPlotly();
else addEventListener("load", loadPlotly);
