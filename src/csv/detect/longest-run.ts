/** A range of consecutive CSV records, most of which have the same field count (`width`). */
export interface RecordRun {
  width: number
  /** The index of the first record. `to` is the index after the last record. */
  from: number
  to: number
}

/**
 * The amounts subtracted from the score of a candidate table for a record whose field count differs from the table's: `oneField` if either
 * count is 1 (a title or a note), and otherwise `ragged` (a malformed row).
 */
const PENALTY = { oneField: 1, ragged: 0.25 }
const MAX_WEIGHT = 5

/**
 * Returns the range of consecutive records that is most like a table, given each record's field count in `widths`. Repeats of a large count
 * score highest, because they rarely occur by chance. `candidates`, if any, are the only field counts tried.
 */
export function findLongestRun(widths: number[], ...candidates: number[]): RecordRun {
  let [best, bestScore] = [{ width: 1, from: 0, to: 0 }, 0]
  for (const width of [...new Set(candidates.length ? candidates : widths)].sort((a, b) => b - a)) {
    let [from, score] = [0, 0]
    const repeatWeight = Math.log2(Math.max(width, Math.SQRT2))
    for (const [i, recordWidth] of widths.entries()) {
      if (score <= 0) [from, score] = [i, 0]
      score +=
        recordWidth === width
          ? Math.min(repeatWeight, widths[i - 1] === width ? MAX_WEIGHT : 1)
          : -(recordWidth > 1 && width > 1 ? PENALTY.ragged : PENALTY.oneField)
      if (score > bestScore) [best, bestScore] = [{ width, from, to: i + 1 }, score]
    }
  }
  return best
}
