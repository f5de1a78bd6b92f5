import { CsvhiveError } from '../../error.ts'

/** Throws an `INPUT` error that names `source` if the first 4,096 `bytes` contain too many control characters to be text. */
export function assertNotBinary(source: string, bytes: Uint8Array): void {
  const prefix = bytes.subarray(0, 4096)
  const controlCount = prefix.reduce((count, byte) => count + (byte < 9 && byte !== 1 ? 1 : 0), 0)
  if (controlCount < 4 || controlCount < prefix.length / 100) return
  const remedy = 'If it is UTF-16 without a byte order mark, set `encoding` to utf-16le.'
  throw new CsvhiveError('INPUT', `${source} is a binary file, not delimited text. ${remedy}`)
}

/**
 * Throws an `INPUT` error that names `source` if `text` starts with a JSON object or array that ends its line, or that continues past the
 * end of `text`.
 */
export function assertNotJson(source: string, text: string): void {
  if (!/^\s*[[{]/.test(text)) return
  const tokenPattern = /\s*(?:([[{])|([\]}])|(,|"(?:[^"\\\n]|\\.)*(?:"|$))|[-+.\d:eE]+|true|false|null|NaN)/y
  let [depth, end, hasMembers] = [0, 0, false]
  do {
    const token = tokenPattern.exec(text)
    if (!token) break
    depth += token[1] ? 1 : token[2] ? -1 : 0
    hasMembers ||= token[3] !== undefined
    end = tokenPattern.lastIndex
  } while (depth > 0)
  const rest = text.slice(end)
  if (!hasMembers || !(depth > 0 ? /^\s*$/ : /^,? *(?:[\r\n]|$)/).test(rest)) return
  const kind = /\S/.test(rest) ? 'JSON lines' : 'a JSON document'
  const remedy = 'Convert it to CSV first. To read each line as one value, set `delimiter` to none.'
  throw new CsvhiveError('INPUT', `${source} is ${kind}, not delimited text. ${remedy}`)
}
