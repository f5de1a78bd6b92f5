import { buildDataset } from 'csvhive'
import { expect, test } from 'vitest'
import * as z from 'zod'
import { expectRejection, generateNumberedCsv } from '../../fixtures.ts'
import { readBack, setUp } from '../../support.ts'

function addTag(tag: string, rows: object[]) {
  return rows.map((row) => ({ ...row, tag }))
}

const createTaggingSchema = (tag: string) => z.looseObject({ id: z.int() }).superRefine((row) => void Object.assign(row, { tag }))

test.each([
  ['a bound hook', (tag: string) => ({ process: addTag.bind(null, tag) })],
  ['a superRefine', (tag: string) => ({ schema: createTaggingSchema(tag) })],
])('%s, whose source text is not available, never resumes', async (_, createOptions) => {
  const { input, root } = setUp(generateNumberedCsv(300_000))
  const controller = new AbortController()
  const onProgress = ({ phase }) => phase === 'convert' && controller.abort()
  const options = { resume: true, chunkSize: 10_000, limit: 150_000 }
  await expectRejection(
    buildDataset(input, root, { ...options, ...createOptions('a'), signal: controller.signal, onProgress }),
    'ABORTED',
    /Stopped/,
  )
  await buildDataset(input, root, { ...options, ...createOptions('b') })
  expect(new Set((await readBack(root)).rows.map((row) => row.at(-1)))).toEqual(new Set(['b']))
})

test.each([
  ['throws', () => JSON.parse('{')],
  ['rejects', async () => JSON.parse('{')],
])('an onProgress that %s fails the build as a hook does', async (_, onProgress) => {
  const { input, root } = setUp(generateNumberedCsv(2))
  expect((await expectRejection(buildDataset(input, root, { onProgress }), 'HOOK', /`onProgress` failed/)).cause).toBeInstanceOf(
    SyntaxError,
  )
})
