import { asBuffer } from '../columns/memory.ts'
import { CsvhiveError } from '../error.ts'

export type Compression = 'gzip' | 'bzip2' | 'xz' | 'zstd'
type ArchiveFormat = Compression | 'zip'

/** The number of bytes at the start of a file that are enough to detect its format by magic number. That of tar has the highest offset. */
export const SIGNATURE_BYTES = 512

// Signatures are matched in hex. A signature made of letters is extended until it cannot be the start of a column name.
const archiveSignatures: [ArchiveFormat, RegExp][] = [
  ['gzip', /^1f8b/],
  ['bzip2', /^425a683[1-9](314159265359|177245385090)/],
  ['xz', /^fd377a585a00/],
  ['zstd', /^(28b52ffd|5.2a4d18)/],
  ['zip', /^504b(0304|0506|0708)/],
]

const unsupportedArchiveSignatures: [string, RegExp][] = [
  ['a tar archive', /^.{514}7573746172(00|202000)/],
  ['a 7z archive', /^377abcaf271c/],
  ['a RAR archive', /^526172211a07/],
  ['an LZ4 file', /^04224d18/],
  ['an lzip file', /^4c5a495001/],
  ['an LZMA file', /^5d0000.{4}(ff){8}/],
  ['a Unix compress (.Z) file', /^1f9d/],
  ['a Snappy file', /^ff060000734e61507059/],
]

const SAVE_AS_CSV = 'Save the sheet as CSV first.'

const nonTextSignatures: [string, RegExp, string][] = [
  ['a Parquet file', /^5041523115/, 'Read it with csvhive cat or readParquet.'],
  ['an Excel workbook (.xls) or another Office file', /^d0cf11e0a1b11ae1/, SAVE_AS_CSV],
]

const WEB_PAGE = /^\s*<(!doctype html|html[\s>])/i

function formatHeadAsHex(head: Uint8Array): string {
  return asBuffer(head).toString('hex', 0, SIGNATURE_BYTES)
}

/** Returns the compression format (gzip, bzip2, xz, zstd or zip) whose magic number starts `head`, a file's first bytes, or undefined. */
export function detectArchiveFormat(head: Uint8Array): ArchiveFormat | undefined {
  const hex = formatHeadAsHex(head)
  return archiveSignatures.find(([, signature]) => signature.test(hex))?.[0]
}

/** Throws if `head`, the first bytes of the input `name`, identifies a well-known file format that is not delimited text. */
export function rejectNonTextFormats(name: string, head: Uint8Array): void {
  const hex = formatHeadAsHex(head)
  const archive = unsupportedArchiveSignatures.find(([, signature]) => signature.test(hex))
  if (archive) throw createUnsupportedArchiveError(name, archive[0])
  const file = nonTextSignatures.find(([, signature]) => signature.test(hex))
  if (file) throw createNotTextError(name, file[0], file[2])
  if (WEB_PAGE.test(asBuffer(head).toString('utf8', 0, SIGNATURE_BYTES))) {
    throw createNotTextError(name, 'an HTML page', 'It may be an error or sign-in page that was sent instead of the data.')
  }
}

/** Returns true if `contentType` denotes HTML, JSON or XML. */
export function isWebPageContentType(contentType: string | null | undefined): boolean {
  return /html|json|xml/i.test(contentType ?? '')
}

/** Returns true if `head`, the first bytes of an HTTP body, looks like HTML, XML or JSON. Content-Type alone is unreliable for CSV. */
export function isWebPageStart(head: Uint8Array): boolean {
  return /^\s*(<[!?a-z]|\{\s*"|\[\s*\{)/i.test(asBuffer(head).toString('utf8', 0, 512))
}

/** Throws if `entries`, the entry names of the zip `name`, identify an Excel or OpenDocument workbook. */
export function rejectWorkbook(name: string, entries: string[]): void {
  if (entries.some((entry) => /^xl\/workbook\.(xml|bin)$/.test(entry)))
    throw createNotTextError(name, 'an Excel workbook (.xlsx)', SAVE_AS_CSV)
  if (entries.includes('mimetype') && entries.includes('content.xml'))
    throw createNotTextError(name, 'an OpenDocument file (.ods)', SAVE_AS_CSV)
}

/** Returns the error for the input `name`, whose unsupported archive format `kind` describes. */
export function createUnsupportedArchiveError(name: string, kind: string): CsvhiveError {
  return new CsvhiveError(
    'ARCHIVE',
    `${name} is ${kind}, which cannot be read. Unpack it first, or pipe its content in; gzip, bzip2, xz, zstd and zip are read directly.`,
  )
}

/** Returns the error for the input `name`, which is `kind` instead of delimited text. `remedy` ends the message. */
export function createNotTextError(name: string, kind: string, remedy: string): CsvhiveError {
  return new CsvhiveError('INPUT', `${name} is ${kind}, not delimited text. ${remedy}`)
}
