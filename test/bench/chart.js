const COLOURS = { csvhive: '#d9730d', DuckDB: '#3b6ea5', 'lean DuckDB': '#8fb1d9', Polars: '#6aa5a9', pyarrow: '#9a8fbf', readr: '#a8adb3' }
const [LABEL_WIDTH, PANEL_WIDTH, GUTTER_WIDTH, TOP_MARGIN, BAR_HEIGHT, GROUP_GAP] = [90, 310, 70, 84, 11, 14]

const panels = [
  { title: 'Speed, MB/s (more is better)', measure: (result, input) => input.bytes / 1e6 / result.seconds },
  { title: 'Peak memory, MB (less is better)', measure: (result) => result.peak / 2 ** 20 },
]

const drawText = (x, y, content, attributes = '') => `<text x="${x.toFixed(1)}" y="${y}" ${attributes}>${content}</text>`
const drawBox = (x, y, width, height, fill) => `<rect x="${x}" y="${y}" width="${width.toFixed(1)}" height="${height}" fill="${fill}"/>`

/** Returns an SVG with a group of bars for each `{ input, results }` of `comparisons`: speed on the left, memory on the right. */
export function drawChart(comparisons, title) {
  const names = comparisons[0].results.map((result) => result.name)
  const groupHeight = names.length * BAR_HEIGHT + GROUP_GAP
  const [width, height] = [LABEL_WIDTH + 2 * (PANEL_WIDTH + GUTTER_WIDTH), TOP_MARGIN + comparisons.length * groupHeight]
  const legend = names.flatMap((name, i) => [
    drawBox(LABEL_WIDTH + i * 90, 36, 10, 10, COLOURS[name]),
    drawText(LABEL_WIDTH + i * 90 + 15, 45, name),
  ])
  const labels = comparisons.map(({ input }, i) =>
    drawText(LABEL_WIDTH - 10, TOP_MARGIN + i * groupHeight + (groupHeight - GROUP_GAP) / 2 + 4, input.name, 'text-anchor="end"'),
  )
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" width="${width}" role="img" font-family="Helvetica, Arial, sans-serif" font-size="12" fill="#24292f">`,
    `<title>${title}</title>`,
    drawBox(0, 0, width, height, '#fff'),
    drawText(LABEL_WIDTH, 22, title, 'font-size="15" font-weight="bold"'),
    ...legend,
    ...labels,
    ...panels.flatMap((panel, i) => drawPanel(panel, comparisons, LABEL_WIDTH + i * (PANEL_WIDTH + GUTTER_WIDTH), groupHeight)),
    '</svg>\n',
  ].join('\n')
}

function drawPanel({ title, measure }, comparisons, left, groupHeight) {
  const bars = comparisons.flatMap(({ input, results }, i) =>
    results.map((result, k) => ({ ...result, value: measure(result, input), y: TOP_MARGIN + i * groupHeight + k * BAR_HEIGHT })),
  )
  const max = Math.max(...bars.map(({ value }) => value || 0))
  const drawBar = ({ name, failed, value, y }) => {
    const length = value ? (value / max) * PANEL_WIDTH : 0
    const label = failed ? `${name} failed` : value ? value.toFixed(value < 10 ? 1 : 0) : ''
    const style = `font-size="9.5" ${name === 'csvhive' ? 'font-weight="bold"' : 'fill="#57606a"'}`
    return [drawBox(left, y, length, BAR_HEIGHT - 1.5, COLOURS[name]), drawText(left + length + 4, y + 8, label, style)]
  }
  return [drawText(left, TOP_MARGIN - 12, title, 'font-weight="bold"'), ...bars.flatMap(drawBar)]
}
