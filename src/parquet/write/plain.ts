import { type Column, isRange } from '../../columns/column.ts'
import { copyBytes, copySpan, copyText, copyValues } from '../../columns/copy.ts'
import { createPaddedView, createScratchBuffer } from '../../columns/memory.ts'
import type { Sink } from '../../columns/sink.ts'
import { packBits } from './hybrid.ts'
import type { PhysicalLayout } from './physical.ts'

const getBooleanBuffer = createScratchBuffer(Int32Array)

/** Returns the PLAIN-encoded size in bytes of the column's stored values at the indexes `slots`. A boolean counts as one byte. */
export function computePlainSize({ starts, ends }: Column, { width }: PhysicalLayout, slots: Int32Array): number {
  if (width) return slots.length * width
  let total = slots.length * 4
  for (let i = 0; i < slots.length; i++) total += ends[slots[i]] - starts[slots[i]]
  return total
}

/** Returns the column's stored booleans at the indexes `slots` as 0 or 1, in a scratch buffer that is valid until the next call. */
export function collectBooleans({ bytes }: Column, slots: Int32Array): Int32Array {
  const values = getBooleanBuffer(slots.length)
  for (let i = 0; i < slots.length; i++) values[i] = bytes[slots[i]]
  return values
}

/** Writes the stored values of `column` at the indexes `slots` to `sink`, PLAIN-encoded as the Parquet type `physical`. */
export function writePlain(sink: Sink, column: Column, physical: PhysicalLayout, slots: Int32Array): void {
  if (physical.type === 'BOOLEAN') {
    packBits(sink, collectBooleans(column, slots), 1)
    return
  }
  const { width } = physical
  const size = computePlainSize(column, physical, slots)
  sink.reserve(size)
  if (!width) writeByteArrays(sink.view, sink.at, column, slots)
  else if (isRange(slots)) copyBytes(column.bytes.subarray(slots[0] * width, slots[0] * width + size), sink.view, sink.at)
  else copyValues(column.bytes, width, slots, sink.view, sink.at)
  sink.at += size
}

function writeByteArrays(target: DataView, offset: number, { type, bytes, starts, ends }: Column, slots: Int32Array): void {
  const isText = type.kind === 'string'
  const source = createPaddedView(bytes)
  for (let i = 0; i < slots.length; i++) {
    const start = starts[slots[i]]
    const length = ends[slots[i]] - start
    target.setInt32(offset, length, true)
    offset = (offset + 4) | 0
    if (isText) copyText(source, start, length, target, offset)
    else copySpan(source, start, length, target, offset)
    offset = (offset + length) | 0
  }
}
