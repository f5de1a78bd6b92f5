import { type Column, makeColumn } from '../../columns/column.ts'
import { allocateBytes, createView } from '../../columns/memory.ts'
import { formatType } from '../../columns/type-names.ts'
import { getByteWidth, type TimeUnit, unitDigits } from '../../columns/types.ts'
import type { SchemaLeaf } from './schema.ts'

const JULIAN_DAY_OF_1970 = 2_440_588n
const NANOSECONDS_PER_DAY = 86_400_000_000_000n

/**
 * Converts `pool`, a column of Parquet physical values, to the logical type of the schema column `leaf`. Small integers are narrowed,
 * decimals are widened, and INT96 values become timestamps since the Unix epoch.
 */
export function toLogical(leaf: SchemaLeaf, pool: Column): Column {
  const { size, starts, ends } = pool
  return makeColumn(leaf.type, size, { bytes: convertPoolBytes(leaf, pool), starts, ends })
}

function convertPoolBytes(leaf: SchemaLeaf, pool: Column): Uint8Array {
  const { type, physicalType, width } = leaf
  if (type.kind === 'null') {
    if (pool.size) throw new Error('it is marked as always null, but has values')
    return pool.bytes
  }
  if (type.kind === 'decimal') return widenDecimals(leaf, pool)
  if (type.kind === 'timestamp' && physicalType === 'INT96') return convertInt96(pool, type.unit)
  return getByteWidth(type) < width ? narrowIntegers(leaf, pool) : pool.bytes
}

function narrowIntegers({ type }: SchemaLeaf, { bytes, size }: Column): Uint8Array {
  const width = getByteWidth(type)
  const narrowedBytes = allocateBytes(size * width)
  const source = createView(bytes)
  const unusedBits = 32 - width * 8
  const signed = type.kind.startsWith('int')
  for (let slot = 0; slot < size; slot++) {
    const value = source.getInt32(slot * 4, true)
    // Old parquet-mr sign-extended unsigned values, which leaves their bits intact.
    if ((value << unusedBits) >> unusedBits !== value && (signed || value >>> (width * 8)))
      throw new Error(`${value} does not fit ${type.kind}`)
    for (let k = 0; k < width; k++) narrowedBytes[slot * width + k] = value >> (k * 8)
  }
  return narrowedBytes
}

/**
 * Sign-extends decimals to the little-endian in-memory form. INT32 and INT64 are little-endian; byte arrays are big-endian, of any length.
 */
function widenDecimals({ type, physicalType, width }: SchemaLeaf, { bytes, size, starts, ends }: Column): Uint8Array {
  const targetWidth = getByteWidth(type)
  const widenedBytes = allocateBytes(size * targetWidth)
  const step = physicalType === 'INT32' || physicalType === 'INT64' ? 1 : -1
  for (let slot = 0; slot < size; slot++) {
    const length = width || ends[slot] - starts[slot]
    const lowByteOffset = (width ? slot * width : starts[slot]) + (step > 0 ? 0 : length - 1)
    const copyLength = Math.min(length, targetWidth)
    const sign = copyLength && bytes[lowByteOffset + (copyLength - 1) * step] > 127 ? 255 : 0
    for (let k = 0; k < targetWidth; k++) widenedBytes[slot * targetWidth + k] = k < copyLength ? bytes[lowByteOffset + k * step] : sign
    for (let k = copyLength; k < length; k++)
      if (bytes[lowByteOffset + k * step] !== sign) throw new Error(`a value does not fit ${formatType(type)}`)
  }
  return widenedBytes
}

/** Converts INT96 values (nanoseconds of the day, then the Julian day number) to 64-bit timestamps in `unit`. */
function convertInt96({ bytes, size }: Column, unit: TimeUnit): Uint8Array {
  const timestamps = allocateBytes(size * 8)
  const source = createView(bytes)
  const target = createView(timestamps)
  const nanosecondsPerTick = 10n ** BigInt(9 - unitDigits[unit])
  for (let slot = 0; slot < size; slot++) {
    const day = BigInt(source.getInt32(slot * 12 + 8, true))
    const nanoseconds = (day - JULIAN_DAY_OF_1970) * NANOSECONDS_PER_DAY + source.getBigInt64(slot * 12, true)
    if (nanoseconds % nanosecondsPerTick) throw new Error(`an INT96 timestamp is finer than the unit ${unit}. Set \`int96\` to ns`)
    const ticks = nanoseconds / nanosecondsPerTick
    // Spark's largest microsecond timestamps overflow to negative days when it writes them, and wrap around again when it reads them.
    const isSparkOverflow =
      unit === 'us' && day < 0n && ticks >= -(2n ** 63n) - (JULIAN_DAY_OF_1970 * NANOSECONDS_PER_DAY) / nanosecondsPerTick
    if (BigInt.asIntN(64, ticks) !== ticks && !isSparkOverflow) {
      throw new Error(`an INT96 timestamp is too far from 1970 for the unit ${unit}. Set \`int96\` to ${unit === 'ns' ? 'us' : 'ms'}`)
    }
    target.setBigInt64(slot * 8, ticks, true)
  }
  return timestamps
}
