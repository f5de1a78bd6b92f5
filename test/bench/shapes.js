import { createArray } from './random.js'

const padWithZeros = (value, digits) => String(value).padStart(digits, '0')
const pairs = createArray(100, (i) => padWithZeros(i, 2))
const octets = createArray(256, (i) => padWithZeros(i.toString(16), 2))
const dates = new Map()

function formatDate(days) {
  if (!dates.has(days)) dates.set(days, new Date(days * 86_400_000).toISOString().slice(0, 10))
  return dates.get(days)
}

const formatTime = (seconds) => `${pairs[Math.floor(seconds / 3600) % 24]}:${pairs[Math.floor(seconds / 60) % 60]}:${pairs[seconds % 60]}`
const formatTimestamp = (seconds, separator = ' ') => formatDate(Math.floor(seconds / 86_400)) + separator + formatTime(seconds)
const formatMilliseconds = (ms) => `${formatTimestamp(Math.floor(ms / 1000), 'T')}.${padWithZeros(ms % 1000, 3)}`
const formatCents = (cents) => `${Math.floor(cents / 100)}.${pairs[cents % 100]}`
const quoteField = (value) => `"${String(value).replaceAll('"', '""')}"`
const splitNames = (text) => text.split(' ')

function createTrips(r) {
  const header = splitNames(
    'vendor pickup_at dropoff_at passengers distance rate_code forwarded pickup_zone dropoff_zone payment fare extra tax tip tolls surcharge total congestion',
  )
  function row(i) {
    const start = 1_704_067_200 + Math.floor(i * 0.9) + r.int(3600)
    const distance = 30 + r.skewed(2500)
    const fare = 300 + Math.round((distance * 3.5) / 70) * 70
    const tip = r.next() < 0.3 ? 0 : r.int(fare / 3)
    const hasNulls = r.next() < 0.03
    return [
      1 + r.int(2),
      formatTimestamp(start),
      formatTimestamp(start + 120 + r.skewed(3600)),
      hasNulls ? '' : 1 + r.skewed(7),
      formatCents(distance),
      hasNulls ? '' : 1 + r.skewed(4),
      hasNulls ? '' : r.next() < 0.01 ? 'Y' : 'N',
      1 + r.skewed(265),
      1 + r.int(265),
      1 + r.skewed(5),
      formatCents(fare),
      r.pick(['0', '1', '2.5', '3.5']),
      '0.5',
      formatCents(tip),
      r.next() < 0.07 ? '6.94' : '0',
      '1',
      formatCents(fare + tip + 400),
      hasNulls ? '' : r.pick(['2.5', '2.5', '0']),
    ]
  }
  return { header, row }
}

function createOrders(r) {
  const header = splitNames(
    'order_key part_key supplier_key line quantity price discount tax return_flag status ship_date commit_date receipt_date instructions ship_mode comment',
  )
  function row(i) {
    const shipped = 8036 + r.int(2500)
    return [
      1 + (i >> 2) * 4,
      1 + r.int(2e6),
      1 + r.int(1e5),
      1 + (i & 3),
      1 + r.int(50),
      formatCents(90_000 + r.int(1e7)),
      formatCents(r.int(11)),
      formatCents(r.int(9)),
      r.pick('ANR'),
      r.pick('OP'),
      formatDate(shipped),
      formatDate(shipped + r.int(90) - 45),
      formatDate(shipped + 1 + r.int(30)),
      r.pick(['HAND OVER IN PERSON', 'PAY ON DELIVERY', 'LEAVE AT DOOR', 'SEND BACK']),
      r.pick(['AIR', 'RAIL', 'SHIP', 'TRUCK', 'MAIL', 'COURIER']),
      r.words(2 + r.int(5)),
    ]
  }
  return { header, row }
}

function createReviews(r) {
  const drawSentence = () => r.words(5 + r.int(14)) + r.pick(['. ', '. ', ', ', '! ', '.\n', ' "so" ', ' café ', ' 好 🙂 '])
  function row(i) {
    const body = createArray(1 + r.skewed(12), drawSentence).join('')
    const user = r.int(36 ** 6).toString(36)
    return [
      i + 1,
      `U${user.toUpperCase()}x`,
      `P-${100_000 + r.skewed(50_000)}`,
      5 - r.skewed(6),
      r.next() < 0.8,
      `${formatTimestamp(1_500_000_000 + r.int(2e8), 'T')}Z`,
      quoteField(r.words(2 + r.int(5))),
      quoteField(body),
    ]
  }
  return { header: splitNames('id user product stars verified posted_at title body'), row }
}

function createQuestionnaire(r, questionCount) {
  const drawAnswer = (c) =>
    c % 10 === 0 ? r.pick(['agree', 'disagree', 'unsure']) : c % 4 === 0 ? (r.next() * 100).toFixed(3) : r.skewed(12)
  return {
    header: ['id', ...createArray(questionCount, (c) => `q${c + 1}`)],
    row: (i) => [i + 1, ...createArray(questionCount, (c) => (r.next() < 0.25 ? '' : drawAnswer(c)))],
  }
}

function createFloats(r) {
  const drawDouble = () => r.next() + r.next() / 2 ** 32
  const drawExponential = (digits) => ((drawDouble() - 0.5) * 10 ** (r.int(40) - 25)).toExponential(digits)
  return {
    header: splitNames('latitude longitude weight signal residual p_value'),
    row: () => [
      drawDouble() * 180 - 90,
      drawDouble() * 360 - 180,
      drawDouble(),
      drawExponential(),
      drawExponential(15),
      drawExponential(6),
    ],
  }
}

function createIds(r) {
  const drawId = () => `${1 + r.int(8)}${padWithZeros(r.int(1e9), 9)}${padWithZeros(r.int(1e9), 9)}`
  return {
    header: splitNames('post_id author_id reply_to likes'),
    row: () => [drawId(), drawId(), r.next() < 0.6 ? '' : drawId(), r.skewed(5000)],
  }
}

function createUuids(r) {
  const drawHex = (count) => createArray(count, () => r.pick(octets)).join('')
  const drawUuid = () => `${drawHex(4)}-${drawHex(2)}-4${drawHex(2).slice(1)}-a${drawHex(2).slice(1)}-${drawHex(6)}`
  const accounts = createArray(50_000, drawUuid)
  return {
    header: splitNames('event_id session_id account_id action'),
    row: () => [drawUuid(), drawUuid(), accounts[r.skewed(accounts.length)], r.pick(['view', 'click', 'purchase'])],
  }
}

function createZoned(r) {
  const formatWithOffset = (ms) => formatMilliseconds(ms) + r.pick(['+01:00', '-05:00', '+05:30', '+00:00'])
  function row(i) {
    const sent = 1_704_067_200_000 + i * 37 + r.int(1000)
    return [
      r.int(500),
      formatWithOffset(sent),
      formatWithOffset(sent + r.skewed(5000)),
      `${formatMilliseconds(sent + r.int(60_000))}Z`,
      formatCents(r.int(10_000)),
    ]
  }
  return { header: splitNames('sensor sent_at received_at stored_at reading'), row }
}

function createLogs(r) {
  const agents = createArray(200, () => `Mozilla/5.0 (${r.words(3)}; rv:${r.int(130)}.0) ${r.words(1)}/${r.int(20)}.${r.int(9)}`)
  const row = (i) => [
    `${formatMilliseconds(1_704_067_200_000 + i * 11)}Z`,
    r.pick(['INFO', 'INFO', 'INFO', 'WARN', 'ERROR']),
    `10.${r.int(4)}.${r.int(256)}.${r.int(256)}`,
    r.pick(['GET', 'GET', 'POST', 'PUT']),
    `/${r.words(1)}/${r.words(1)}?id=${r.int(1e6)}`,
    r.pick([200, 200, 200, 304, 404, 500]),
    r.skewed(500_000),
    agents[r.skewed(agents.length)],
  ]
  return { header: splitNames('at level client method path status bytes agent'), row }
}

function createUnicode(r) {
  const createScriptWriter = (first, count) => r.writer(() => String.fromCodePoint(first + r.int(count), first + r.int(count)))
  const scripts = [
    createScriptWriter(0x430, 32),
    createScriptWriter(0x4e00, 3000),
    createScriptWriter(0x3b1, 24),
    createScriptWriter(0x627, 20),
  ]
  function row(i) {
    const words = r.pick(scripts)
    return [i + 1, words(2), words(1), words(4 + r.int(16))]
  }
  return { header: splitNames('id author city message'), row }
}

function createLongFields(r) {
  const drawParagraph = () => `${r.words(200)}${r.pick(['.\n', ', ', ' "so" '])}`
  return { header: splitNames('id title document'), row: (i) => [i + 1, r.words(4), quoteField(createArray(85, drawParagraph).join(''))] }
}

export const KEY_SIZES = [12, 265, 5000]

function addPartitionKeys({ header, row }, { int }) {
  return { header: [...KEY_SIZES.map((size) => `k${size}`), ...header], row: (i) => [...KEY_SIZES.map(int), ...row(i)] }
}

function mapFields({ header, row }, formatField) {
  return { header: header.map(quoteField), row: (i) => row(i).map(formatField) }
}

/** Formats `value` as a German spreadsheet does: quoted, with a decimal comma, and with the day first in a date. */
function formatLocalField(value) {
  const text = String(value)
  return quoteField(
    text[4] === '-' ? `${text.slice(8, 10)}.${text.slice(5, 7)}.${text.slice(0, 4)}${text.slice(10)}` : text.replace('.', ','),
  )
}

function createRepetitive(r) {
  const { header, row } = createTrips(r)
  const firstRow = row(0)
  return { header, row: () => firstRow }
}

/** Each `make` takes the result of `createRandom`, and returns `header` and `row`, a function from a row index to its fields. */
export const shapes = {
  trips: { about: 'short numbers and timestamps', make: createTrips },
  orders: { about: 'keys, prices, dates and categories', make: createOrders },
  reviews: { about: 'long quoted text with line breaks', make: createReviews },
  wide: { about: '400 sparse columns', make: (r) => createQuestionnaire(r, 399) },
  floats: { about: 'full-precision and exponent floats', make: createFloats },
  ids: { about: '19-digit ids', make: createIds },
  uuids: { about: 'UUIDs', make: createUuids },
  zoned: { about: 'zoned millisecond timestamps', make: createZoned },
  logs: { about: 'tab-separated CRLF logs', make: createLogs, delimiter: '\t', lineEnd: '\r\n' },
  quoted: { about: 'every field quoted', make: (r) => mapFields(createOrders(r), quoteField) },
  unicode: { about: 'mostly non-ASCII text', make: createUnicode },
  single: { about: 'one column', make: (r) => ({ header: ['value'], row: () => [r.int(1e9)] }) },
  widest: { about: '5,000 columns', make: (r) => createQuestionnaire(r, 4999) },
  long: { about: '100 KB fields', make: createLongFields },
  // Variants of trips, which the suites compare with trips itself and not with the peers.
  local: {
    about: 'semicolons, decimal commas, days first, all quoted',
    make: (r) => mapFields(createTrips(r), formatLocalField),
    delimiter: ';',
    variant: true,
  },
  'keyed-trips': { about: 'trips with keys to partition by', make: (r) => addPartitionKeys(createTrips(r), r), variant: true },
  'keyed-orders': { about: 'orders with keys to partition by', make: (r) => addPartitionKeys(createOrders(r), r), variant: true },
  repetitive: { about: 'one row over and over', make: createRepetitive, variant: true },
}
