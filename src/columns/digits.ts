/** Returns true if `stored` equals `value` when rounded to the number of significant digits in `value`. */
export function roundsToValue(stored: number, value: number): boolean {
  const digits = value.toExponential().replace(/e.*|\D/g, '').length
  return Number(stored.toPrecision(digits)) === value
}
