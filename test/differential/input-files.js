import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { gzipSync } from 'node:zlib'
import { formatHeader } from './records.js'

/** Writes `records` to one CSV file in `directory` for each of `inputs`, and returns the paths. */
export function writeInputFiles(directory, inputs, records) {
  return inputs.map((input, inputIndex) => {
    const lines = records.slice(input.startIndex, input.endIndex).map(({ text }) => text)
    const content = formatHeader(input) + lines.join(input.lineBreak) + (input.hasFinalLineBreak ? input.lineBreak : '')
    const path = join(directory, `input-${inputIndex}.csv${input.isGzip ? '.gz' : ''}`)
    writeFileSync(path, input.isGzip ? gzipSync(content, { level: 1 }) : content)
    return path
  })
}
