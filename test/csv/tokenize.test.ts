import Papa from 'papaparse'
import { expect, test } from 'vitest'
import { decodeField, getField } from '../../src/csv/records/fields.ts'
import { findWholeLinesEnd } from '../../src/csv/records/lines.ts'
import { createNonDataMatcher } from '../../src/csv/records/non-data-lines.ts'
import { splitRow } from '../../src/csv/records/record-shape.ts'
import { makeCursor } from '../../src/csv/records/split-record.ts'
import { compileSyntax } from '../../src/csv/records/syntax.ts'
import { tokenizeSegments } from '../../src/csv/records/tokenize.ts'
import type { Tokens } from '../../src/csv/records/tokens.ts'
import { buildAndRead } from './read.ts'
import { createTableRandom, type Random } from './tables.ts'

const SCRATCH_OFFSET = 2048
const STRIDE = 32

/** Tokenizes `text` in two calls. The first call gets only the bytes before the offset `cut`. */
function tokenizeInTwoParts(text: string, cut: number, delimiter: string, width: number) {
  const bytes = new Uint8Array(2 * SCRATCH_OFFSET)
  const { written } = new TextEncoder().encodeInto(text, bytes)
  const syntax = compileSyntax({ delimiter, quote: '"', escape: 'double', spaceAfter: false, comment: '' })
  const cursor = makeCursor(bytes, syntax, width, false)
  const [starts, ends, lines, faults] = [0, 1, 2, 3].map(() => new Int32Array(STRIDE))
  const tokens = {
    cursor,
    minFields: width,
    keepEmptyRows: true,
    nonDataMatcher: createNonDataMatcher([], [], syntax),
    starts,
    ends,
    lines,
    faults,
  } as Tokens
  const rows: { fields: string[]; line: number; fault: number }[] = []
  let position = { offset: 0, line: 1 }
  for (const final of [false, true]) {
    const segment = {
      source: 'text',
      start: position.offset,
      end: final ? written : findWholeLinesEnd(bytes, 0, cut),
      line: position.line,
      afterGap: false,
      final,
    }
    position = tokenizeSegments(tokens, [segment], { rows: STRIDE, boundary: SCRATCH_OFFSET, maxSizeRecordOffset: -1 })
    for (let row = 0; row < tokens.rows; row++) {
      splitRow(tokens, row)
      const values = Array.from({ length: width }, (_, i) => decodeField(getField(cursor, i)))
      rows.push({ fields: values, line: segment.line + lines[row], fault: faults[row] })
    }
  }
  return rows
}

function drawText({ int, pick }: Random, pieces: string[], max: number) {
  return Array.from({ length: int(0, max) }, () => pick(pieces)).join('')
}

function findDifferingCuts(text: string, delimiter: string, width: number) {
  const expected = JSON.stringify(tokenizeInTwoParts(text, 0, delimiter, width))
  const cuts = Array.from({ length: Buffer.byteLength(text) }, (_, i) => i + 1)
  return cuts.filter((cut) => JSON.stringify(tokenizeInTwoParts(text, cut, delimiter, width)) !== expected)
}

test('well-formed text reads as papaparse reads it, cut at any byte', () => {
  for (let seed = 0; seed < 200; seed++) {
    const random = createTableRandom(seed)
    const delimiter = random.pick([',', ';', '\t', '::'])
    const newline = random.pick(['\n', '\r\n', '\r'] as const)
    const width = random.int(2, 4)
    const pieces = ['a', 'é', '🌲', ' ', '"', '\\', '\n', '\r\n', delimiter, 'a field of over thirty-two bytes in all']
    const table = Array.from({ length: random.int(1, 4) }, () => Array.from({ length: width }, () => drawText(random, pieces, 4)))
    const text = Papa.unparse(table, { delimiter, newline, quotes: random.chance(0.3) })
    const rows = tokenizeInTwoParts(text + newline, 0, delimiter, width)
    expect(rows.map(({ fields: values }) => values)).toEqual(Papa.parse(text, { delimiter, newline }).data)
    expect(findDifferingCuts(text + newline, delimiter, width), JSON.stringify(text)).toEqual([])
  }
})

test('malformed text gives the same rows, lines and faults wherever it is cut', () => {
  for (let seed = 0; seed < 1500; seed++) {
    const random = createTableRandom(seed)
    const text = `${drawText(random, ['a', ' ', ',', ',', '"', '"', '\n', '\r'], 28)}\n`
    expect(findDifferingCuts(text, ',', random.int(1, 3)), JSON.stringify(text)).toEqual([])
  }
})

test('the whole-line fast path finds the same records as the general tokenizer', async () => {
  // With a space allowed after the delimiter, every row goes to the general tokenizer. These rows have no space.
  for (let seed = 0; seed < 12; seed++) {
    const random = createTableRandom(seed)
    const pieces = ['a', 'b', '1', ',', ',', '"', '""', ',"', '",', '\n', random.pick(['\n', '\r\n', '\r'])]
    const text = `x,y,z\n${Array.from({ length: 400 }, () => (random.chance(0.8) ? 'p,"q",r\n' : `${drawText(random, pieces, 9)}\n`)).join('')}`
    const options = { delimiter: ',', quote: '"', header: true, skip: 0, allText: true }
    const [fast, general] = await Promise.all([false, true].map((spaceAfter) => buildAndRead(text, { ...options, spaceAfter })))
    expect(fast.rows).toEqual(general.rows)
    expect(fast.problems.map(({ source: _, ...rest }) => rest)).toEqual(general.problems.map(({ source: _, ...rest }) => rest))
  }
})
