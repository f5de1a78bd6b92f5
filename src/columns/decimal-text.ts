const DECIMAL_PATTERN = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([+-]?\d{1,3}))?$/i

/** Formats the decimal `unscaled` / 10^`scale` with exactly `scale` digits after the point. */
export function formatDecimal(unscaled: bigint, scale: number): string {
  if (scale === 0) return String(unscaled)
  const digits = String(unscaled < 0n ? -unscaled : unscaled).padStart(scale + 1, '0')
  return `${unscaled < 0n ? '-' : ''}${digits.slice(0, -scale)}.${digits.slice(-scale)}`
}

/**
 * Returns the unscaled integer of the number in `text`, or undefined if `text` is not a number that a decimal with `precision` and `scale`
 * holds exactly.
 */
export function parseDecimal(text: string, precision: number, scale: number): bigint | undefined {
  const match = DECIMAL_PATTERN.exec(text)
  if (!match) return undefined
  const [, sign, integerPart, fraction = '', exponent = '0'] = match
  const shift = scale - fraction.length + Number(exponent)
  const allDigits = integerPart + fraction
  if (shift < 0 && /[1-9]/.test(allDigits.slice(shift))) return undefined
  const digits = (shift < 0 ? allDigits.slice(0, shift) : allDigits + '0'.repeat(shift)).replace(/^0+/, '')
  return digits.length > precision ? undefined : BigInt(`${sign}0${digits}`)
}
