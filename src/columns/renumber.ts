import { createScratchBuffer } from './memory.ts'

const UNSEEN = -2
const slotCodeScratch = createScratchBuffer(Int32Array)
const usedSlots = createScratchBuffer(Int32Array)
const rowCodes = createScratchBuffer(Int32Array)
/**
 * A lookup table from a stored value's index + 1 to the new code that `renumberSlots` gave it. Used entries are reset to UNSEEN after each
 * call, so the cost depends only on the row count.
 */
let slotCodes = slotCodeScratch(0)

/**
 * Assigns consecutive codes, in order of first occurrence, to the stored values that `rows` use. Row i uses the value index
 * `slots[rows[i]]`, which is below `slotCount`, or -1 for null (code -1). Returns the value index of each code (`used`) and the code of
 * each row (`codes`), valid until the next call.
 */
export function renumberSlots(slots: Int32Array, rows: Int32Array, slotCount: number): { used: Int32Array; codes: Int32Array } {
  if (slotCodes.length <= slotCount) slotCodes = slotCodeScratch(slotCount * 2 + 1).fill(UNSEEN)
  slotCodes[0] = -1
  const usedBuffer = usedSlots(rows.length)
  const codes = rowCodes(rows.length)
  const used = usedBuffer.subarray(0, assignCodes(slots, rows, slotCodes, usedBuffer, codes))
  resetCodes(used, slotCodes)
  return { used, codes }
}

function assignCodes(slots: Int32Array, rows: Int32Array, slotCodes: Int32Array, used: Int32Array, codes: Int32Array): number {
  let count = 0
  for (let i = 0; i < rows.length; i++) {
    const slot = slots[rows[i]]
    let code = slotCodes[slot + 1]
    if (code === UNSEEN) {
      code = slotCodes[slot + 1] = count++
      used[code] = slot
    }
    codes[i] = code
  }
  return count
}

function resetCodes(used: Int32Array, slotCodes: Int32Array): void {
  for (let i = 0; i < used.length; i++) slotCodes[used[i] + 1] = UNSEEN
}
