"use strict";

const chartHeight = 260;
const shortestSpanSeconds = 600;

function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

function formatSeconds(seconds) {
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([size]) => seconds >= size) ?? [1, "s"];
  return `${+(seconds / size).toFixed(1)} ${unit}`;
}

function drawThresholds(chart, plot, format) {
  const { ctx, bbox } = chart;
  const scale = devicePixelRatio;
  for (const [level, value] of [["warning", plot.warn], ["alert", plot.alert]]) {
    if (!value) continue;
    const y = Math.round(chart.valToPos(value, "y", true));
    ctx.save();
    ctx.strokeStyle = ctx.fillStyle = colour(level);
    ctx.lineWidth = scale;
    ctx.setLineDash([5 * scale, 4 * scale]);
    ctx.beginPath();
    ctx.moveTo(bbox.left, y);
    ctx.lineTo(bbox.left + bbox.width, y);
    ctx.stroke();
    ctx.font = `${11 * scale}px system-ui, sans-serif`;
    ctx.textAlign = "left";
    ctx.textBaseline = "bottom";
    ctx.fillText(`${level} at ${format(value)}`, bbox.left + 6 * scale, y - 3 * scale);
    ctx.restore();
  }
}

// Left to itself, uPlot gives a new monitor an axis of milliseconds, or of years for one sample.
function timeRange(plot, least, most) {
  const end = Math.min(most, plot.times.at(-1));
  return [Math.min(least, end - shortestSpanSeconds), end];
}

function drawChart(box) {
  const plot = JSON.parse(box.dataset.plot);
  const format = plot.seconds ? formatSeconds : (count) => count.toLocaleString();
  const line = { stroke: () => colour("line"), width: 1 };
  const axis = { stroke: () => colour("muted"), font: "12px system-ui, sans-serif", grid: line, ticks: { show: false } };
  const steps = plot.seconds ? { incrs: [1, 5, 15, 30, 60, 300, 900, 1800, 3600, 10800, 21600, 43200, 86400, 432000, 2592000, 8640000] } : {};
  const chart = new uPlot({
    width: box.clientWidth,
    height: chartHeight,
    cursor: { y: false },
    scales: {
      x: { range: (_chart, least, most) => timeRange(plot, least, most) },
      y: { range: (_chart, _least, most) => [0, 1.15 * Math.max(most, plot.warn ?? 0, plot.alert ?? 0, 5)] },
    },
    axes: [{ ...axis, grid: { show: false }, space: 70 }, { ...axis, ...steps, size: 64, values: (_chart, ticks) => ticks.map(format) }],
    series: [{}, {
      label: plot.label,
      width: 1.5,
      stroke: () => colour("accent"),
      fill: () => colour("accent-soft"),
      value: (_chart, value) => (value === null ? "–" : format(value)),
    }],
    hooks: { draw: [(drawn) => drawThresholds(drawn, plot, format)] },
  }, [plot.times, plot.values], box);
  new ResizeObserver(() => chart.setSize({ width: box.clientWidth, height: chartHeight })).observe(box);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => chart.redraw());
}

document.querySelectorAll("#chart").forEach(drawChart);
