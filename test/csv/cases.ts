import { readFileSync } from 'node:fs'

export interface Case {
  name: string
  file: string
  /** The input's exact bytes are in one of these two. */
  text?: string
  base64?: string
  args: string[]
  error?: string
  columns: [name: string, kinds: string][]
  /** Absent if the file is ambiguous and either interpretation is accepted. */
  rows?: (string | null)[][]
  problems: 0 | 'some' | 'any'
}

export const cases = readFileSync(new URL('cases.jsonl', import.meta.url), 'utf8')
  .trimEnd()
  .split('\n')
  .map((line) => JSON.parse(line) as Case)

export const getCaseBytes = ({ text, base64 = '' }: Case) => (text === undefined ? Buffer.from(base64, 'base64') : Buffer.from(text))

export function parseCaseOptions(args: string[]) {
  const options: Record<string, unknown> = {}
  for (const [i, arg] of args.entries()) {
    const value = args[i + 1]
    if (arg === '--no-header') options.header = false
    else if (arg === '--type') options.types = Object.fromEntries([value.split('=')])
    else if (arg === '--date-format' && value.includes('=')) options.dateFormat = Object.fromEntries([value.split('=')])
    else if (arg === '--partition-by') options.partitionBy = [value]
    else if (arg.startsWith('--')) options[arg.slice(2).replace(/-(.)/g, (_, letter) => letter.toUpperCase())] = Number(value) || value
  }
  return options
}
