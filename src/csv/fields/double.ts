/** The powers of ten that a double holds exactly. */
export const POWERS_OF_TEN = Float64Array.from({ length: 23 }, (_, n) => Number(`1e${n}`))

/** The largest supported absolute decimal exponent. Beyond it, the low part of a double-double (a pair of doubles) could underflow. */
export const MAX_DECIMAL_EXPONENT = 250
/** A table of powers of ten, each stored as a pair of doubles (high and low part) for extra precision, and computed on first use. */
const powerPairs = new Float64Array((2 * MAX_DECIMAL_EXPONENT + 1) * 2)

/**
 * Returns `(head * 10^tailDigits + tail) * 10^exponent`, correctly rounded, or NaN in the rare case that needs more precision.
 * `head` must be below 10^15 and have the same sign as `tail`. The double-double arithmetic carries about 100 bits.
 */
export function toDouble(head: number, tail: number, tailDigits: number, exponent: number): number {
  // One operation on exact operands rounds correctly by itself.
  if (tailDigits === 0 && exponent >= -22 && exponent <= 22)
    return exponent < 0 ? head / POWERS_OF_TEN[-exponent] : head * POWERS_OF_TEN[exponent]
  const pairIndex = (exponent + tailDigits + MAX_DECIMAL_EXPONENT) << 1
  if (head === 0) return head
  if (tailDigits > 22 || pairIndex < 0 || pairIndex > 4 * MAX_DECIMAL_EXPONENT) return Number.NaN
  if (powerPairs[pairIndex] === 0) computePowerPair(pairIndex, exponent + tailDigits)
  const power = powerPairs[pairIndex]
  const product = head * power
  // `tail` is small relative to `head`, so double precision is nearly always sufficient for its term.
  const tailTerm = (tail / POWERS_OF_TEN[tailDigits]) * power
  const error = computeProductError(head, power, product) + (head * powerPairs[pairIndex | 1] + tailTerm)
  // The result is correct if both ends of the error interval round to the same double.
  const errorBound = product * 1e-29 + tailTerm * 1e-14
  const result = product + (error + errorBound)
  return result === product + (error - errorBound) ? result : Number.NaN
}

/** Returns the rounding error of `product = a * b`, using Dekker's split into halves of 26 bits. */
function computeProductError(a: number, b: number, product: number): number {
  const splitA = a * 134_217_729
  const splitB = b * 134_217_729
  const highA = splitA - (splitA - a)
  const highB = splitB - (splitB - b)
  return highA * highB - product + highA * (b - highB) + (a - highA) * highB + (a - highA) * (b - highB)
}

function computePowerPair(pairIndex: number, exponent: number): void {
  // Scale by a power of two, so that the power of ten is an integer of about 200 bits.
  const shift = 200 - Math.round(exponent * Math.log2(10))
  const power = 10n ** BigInt(Math.abs(exponent))
  const exact = exponent < 0 ? (1n << BigInt(shift)) / power : power << BigInt(shift)
  const high = Number(exact)
  const scale = 2 ** (200 - shift)
  powerPairs[pairIndex] = (high / 2 ** 200) * scale
  powerPairs[pairIndex + 1] = (Number(exact - BigInt(high)) / 2 ** 200) * scale
}
