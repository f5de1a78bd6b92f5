import { CsvhiveError } from '../../error.ts'
import type { Transaction } from './transaction.ts'

/** The default digit count of NN in `chunk=NN` directory names in cloud storage, where objects cannot be renamed to add digits later. */
const BUCKET_DIGITS = 6
const MIN_DIGITS = 2

/**
 * Returns the digit count to which NN in `chunk=NN` directory names is zero-padded, so that the paths sort correctly as text. Throws if
 * `lastChunk`, the highest chunk number, needs more digits than are allowed.
 */
export function getChunkDigitCount({ workspace, snapshot, options }: Transaction, lastChunk: number): number {
  const [requiredDigits, { isRemote }] = [String(lastChunk).length, workspace.store]
  const digitCount = options.chunkDigits ?? snapshot?.chunkDigits ?? (isRemote ? BUCKET_DIGITS : MIN_DIGITS)
  if (requiredDigits <= digitCount) return digitCount
  if (options.chunkDigits === undefined && (!isRemote || requiredDigits <= BUCKET_DIGITS)) return isRemote ? BUCKET_DIGITS : requiredDigits
  throw new CsvhiveError(
    'LIMIT',
    `Chunk ${lastChunk} does not fit the ${digitCount} digits of \`chunkDigits\`. Raise \`chunkSize\`, or build the dataset anew with more digits.`,
  )
}

/** Throws if the `chunk`th new `chunk=NN` directory of `transaction`, counting from 1, would need more digits in NN than are allowed. */
export function checkChunkFits(transaction: Transaction, chunk: number): void {
  getChunkDigitCount(transaction, (transaction.snapshot?.chunks ?? 0) + chunk)
}
