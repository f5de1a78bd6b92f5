import * as arrow from 'apache-arrow'
import fc from 'fast-check'

/** An Arrow type, with an arbitrary for its values and functions that convert them to Arrow data and to SQL literals. */
export interface Kind {
  type: arrow.DataType
  values: fc.Arbitrary<unknown>
  build(values: unknown[]): arrow.Data
  /** Returns a DuckDB expression for the non-null `value`. */
  literal(value: never): string
  /** The physical types of its leaves. */
  stored: string[]
}

const toBlobLiteral = (byteWidth: Uint8Array) => `from_hex('${Buffer.from(byteWidth).toString('hex')}')`

export const formatLiteral = (kind: Kind, value: unknown) => (value === null ? 'null' : kind.literal(value as never))

function createBitmap(flags: unknown[]) {
  const bits = new Uint8Array(Math.ceil(flags.length / 64) * 8)
  for (const [i, flag] of flags.entries()) if (flag) bits[i >> 3] |= 1 << (i & 7)
  return bits
}

function createData(type: arrow.DataType, values: unknown[], parts: object) {
  const nullCount = values.filter((value) => value === null).length
  const nullBitmap = createBitmap(values.map((value) => value !== null))
  return arrow.makeData({ type, length: values.length, nullCount, nullBitmap, ...parts } as never) as arrow.Data
}

function computeOffsets(values: unknown[]) {
  let total = 0
  return Int32Array.from([0, ...values.map((value) => (total += (value as unknown[] | null)?.length ?? 0))])
}

function createIntegerKind(
  type: arrow.DataType,
  byteWidth: number,
  min: bigint,
  max: bigint,
  literal: (value: bigint) => string,
  stored?: string,
): Kind {
  const build = (values: unknown[]) => {
    const octets = Uint8Array.from({ length: values.length * byteWidth }, (_, i) =>
      Number((((values[Math.floor(i / byteWidth)] ?? 0n) as bigint) >> BigInt((i % byteWidth) * 8)) & 255n),
    )
    return createData(type, values, { data: new type.ArrayType(octets.buffer) })
  }
  const values = fc.oneof(fc.bigInt({ min, max }), fc.constantFrom(min, max, 0n, 1n))
  return { type, values, build, literal, stored: [stored ?? (byteWidth === 8 ? 'INT64' : 'INT32')] }
}

function createIntKind(bits: 8 | 16 | 32 | 64, signed: boolean) {
  const span = 1n << BigInt(signed ? bits - 1 : bits)
  return createIntegerKind(new arrow.Int(signed, bits), bits / 8, signed ? -span : 0n, span - 1n, (value) => `'${value}'::hugeint`)
}

function createDecimalKind(precision: number, scale: number, stored: string) {
  const max = 10n ** BigInt(precision) - 1n
  const literal = (value: bigint) => {
    const digits = String(value < 0n ? -value : value).padStart(precision, '0')
    return `'${value < 0n ? '-' : ''}0${digits.slice(0, precision - scale)}.${digits.slice(precision - scale)}'::decimal(${precision},${scale})`
  }
  return createIntegerKind(new arrow.Decimal(scale, precision, 128), 16, -max, max, literal, stored)
}

function createFloatKind(type: arrow.Float, values: fc.Arbitrary<number>, stored: string): Kind {
  const build = (items: unknown[]) => createData(type, items, { data: type.ArrayType.from(items, (value: number | null) => value ?? 0) })
  return { type, values, build, literal: (value: number) => `'${value}'::double`, stored: [stored] }
}

function createBinaryKind(type: arrow.DataType, values: fc.Arbitrary<Uint8Array>, literal: (value: Uint8Array) => string): Kind {
  const size = (type as arrow.FixedSizeBinary).byteWidth
  const build = (items: unknown[]) => {
    const content = new Uint8Array(Buffer.concat(items.map((value) => (value as Uint8Array) ?? new Uint8Array(size ?? 0))))
    const ends = type.OffsetArrayType === BigInt64Array ? BigInt64Array.from(computeOffsets(items), BigInt) : computeOffsets(items)
    return createData(type, items, { data: content, valueOffsets: ends })
  }
  return { type, values, build, literal, stored: [size ? 'FIXED_LEN_BYTE_ARRAY' : 'BYTE_ARRAY'] }
}

const utf8 = fc.oneof(fc.string({ unit: 'binary' }), fc.constantFrom('', 'a', '\ufeffb', 'é'.repeat(70))).map((text) => Buffer.from(text))
const createTextKind = (type: arrow.DataType) => createBinaryKind(type, utf8, (value) => `decode(${toBlobLiteral(value)})`)

function createDictionaryKind(inner: Kind): Kind {
  const type = new arrow.Dictionary(inner.type, new arrow.Int16())
  const build = (values: unknown[]) => {
    // The dictionary is reversed, so that keys differ from row indexes.
    const pool = values.filter((value) => value !== null).reverse()
    const keys = Int16Array.from(values, (value) => Math.max(0, pool.indexOf(value)))
    return createData(type, values, { data: keys, dictionary: new arrow.Vector([inner.build(pool)]) })
  }
  return { ...inner, type, build }
}

const MAX_EPOCH_SECONDS = 4_000_000_000n
const flatKindFactories: (() => Kind)[] = [
  () => ({
    type: new arrow.Bool(),
    values: fc.boolean(),
    build: (values) => createData(new arrow.Bool(), values, { data: createBitmap(values) }),
    literal: String,
    stored: ['BOOLEAN'],
  }),
  ...([8, 16, 32, 64] as const).flatMap((bits) => [() => createIntKind(bits, true), () => createIntKind(bits, false)]),
  () => createFloatKind(new arrow.Float32(), fc.float(), 'FLOAT'),
  () => createFloatKind(new arrow.Float64(), fc.double(), 'DOUBLE'),
  () => createDecimalKind(9, 2, 'INT32'),
  () => createDecimalKind(18, 0, 'INT64'),
  () => createDecimalKind(21, 4, 'FIXED_LEN_BYTE_ARRAY'),
  () => createDecimalKind(38, 10, 'FIXED_LEN_BYTE_ARRAY'),
  () => createTextKind(new arrow.Utf8()),
  () => createTextKind(new arrow.LargeUtf8()),
  () => createDictionaryKind(createTextKind(new arrow.Utf8())),
  () => createBinaryKind(new arrow.Binary(), fc.uint8Array(), toBlobLiteral),
  () => createBinaryKind(new arrow.FixedSizeBinary(3), fc.uint8Array({ minLength: 3, maxLength: 3 }), toBlobLiteral),
  () => createIntegerKind(new arrow.DateDay(), 4, -100_000n, 100_000n, (days) => `(date '1970-01-01' + (${days})::int)`),
  () => createIntegerKind(new arrow.TimeMillisecond(), 4, 0n, 86_399_999n, (ms) => `(time '00:00' + to_milliseconds(${ms}))`),
  () => createIntegerKind(new arrow.TimeMicrosecond(), 8, 0n, 86_399_999_999n, (us) => `(time '00:00' + to_microseconds(${us}))`),
  () =>
    createIntegerKind(
      new arrow.TimestampMillisecond(),
      8,
      -MAX_EPOCH_SECONDS * 1000n,
      MAX_EPOCH_SECONDS * 1000n,
      (ms) => `epoch_ms(${ms})`,
    ),
  () =>
    createIntegerKind(
      new arrow.TimestampMicrosecond('Asia/Tokyo'),
      8,
      -MAX_EPOCH_SECONDS << 20n,
      MAX_EPOCH_SECONDS << 20n,
      (us) => `make_timestamp(${us})::timestamptz`,
    ),
  () =>
    createIntegerKind(
      new arrow.TimestampNanosecond(),
      8,
      -MAX_EPOCH_SECONDS << 30n,
      MAX_EPOCH_SECONDS << 30n,
      (ns) => `make_timestamp_ns(${ns})`,
    ),
]

export const createFlatKinds = () => flatKindFactories.map((createKind) => createKind())

export const createNullableArbitrary = (kind: Kind) => fc.option(kind.values, { freq: 4 })

function createListKind(item: Kind): Kind {
  const type = new arrow.List(new arrow.Field('item', item.type, true))
  return {
    type,
    values: fc.array(createNullableArbitrary(item), { maxLength: 4 }),
    build: (values) =>
      createData(type, values, { valueOffsets: computeOffsets(values), child: item.build(values.flatMap((items) => items ?? [])) }),
    literal: (items: unknown[]) => `[${items.map((value) => formatLiteral(item, value))}]`,
    stored: item.stored,
  }
}

function createStructKind(members: Kind[], names = members.map((_, i) => `m${i}`)): Kind {
  const type = new arrow.Struct(members.map((member, i) => new arrow.Field(names[i], member.type, names[i] !== 'key')))
  const getMemberValues = (values: unknown[], i: number) => values.map((value) => (value as unknown[] | null)?.[i] ?? null)
  return {
    type,
    values: fc.tuple(...members.map(createNullableArbitrary)),
    build: (values) => createData(type, values, { children: members.map((member, i) => member.build(getMemberValues(values, i))) }),
    literal: (values: unknown[]) => `{${members.map((member, i) => `${names[i]}: ${formatLiteral(member, values[i])}`)}}`,
    stored: members.flatMap((member) => member.stored),
  }
}

function createMapKind(value: Kind): Kind {
  const key = createIntKind(32, true)
  const entry = createStructKind([key, value], ['key', 'value'])
  const type = new arrow.Map_(new arrow.Field('entries', entry.type as never, false))
  return {
    type,
    values: fc.uniqueArray(fc.tuple(key.values, createNullableArbitrary(value)), { maxLength: 3, selector: ([first]) => first }),
    build: (values) =>
      createData(type, values, { valueOffsets: computeOffsets(values), child: entry.build(values.flatMap((entries) => entries ?? [])) }),
    literal: (entries: unknown[][]) => `map {${entries.map(([k, v]) => `${formatLiteral(key, k)}: ${formatLiteral(value, v)}`)}}`,
    stored: entry.stored,
  }
}

function createKindArbitrary(depth: number): fc.Arbitrary<Kind> {
  const leaf = fc.noBias(fc.constantFrom(...flatKindFactories)).map((createKind) => createKind())
  if (depth === 0) return leaf
  const inner = createKindArbitrary(depth - 1)
  const members = fc.array(inner, { minLength: 1, maxLength: 3 })
  return fc.oneof(
    { arbitrary: leaf, weight: 2 },
    inner.map(createListKind),
    inner.map(createMapKind),
    members.map((kinds) => createStructKind(kinds)),
  )
}

export function createTable(kinds: Kind[], rows: unknown[][]) {
  const rowKind = createStructKind(
    kinds,
    kinds.map((_, i) => `c${i}`),
  )
  return new arrow.Table(new arrow.RecordBatch(new arrow.Schema(rowKind.type.children), rowKind.build(rows) as never))
}

/** An arbitrary for a table of columns c0, c1, ... with its first rows sliced off, and the values of the remaining rows. */
export const randomTable = fc.array(createKindArbitrary(3), { minLength: 2, maxLength: 5 }).chain((kinds) =>
  fc
    .tuple(fc.array(fc.tuple(...kinds.map(createNullableArbitrary)), { minLength: 4, maxLength: 30, size: 'max' }), fc.nat(3))
    .map(([rows, skipped]) => ({
      kinds,
      rows: rows.slice(skipped),
      table: createTable(kinds, rows).slice(skipped),
    })),
)
