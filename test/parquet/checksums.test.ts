import { readParquet, writeParquet } from 'csvhive'
import { expect, test } from 'vitest'

const rows = Array.from({ length: 300 }, (_, i) => ({ n: i % 9 ? i * 7919 : null, s: `w${i % 5}` }))
const readValues = async (bytes: Uint8Array) => String((await readParquet(bytes)).toArray())

test.each([{}, { compression: 'none' }, { pageVersion: 2 }] as const)(
  'with %o, a flipped bit in a page is never read as other data',
  async (options) => {
    const bytes = Buffer.from(await writeParquet(rows, options))
    const expected = await readValues(bytes)
    const footerOffset = bytes.length - 8 - bytes.readUInt32LE(bytes.length - 8)
    for (let offset = 4; offset < footerOffset; offset += 5) {
      const damaged = Buffer.from(bytes)
      damaged[offset] ^= 1 << (offset % 8)
      expect([expected, 'PARQUET']).toContain(await readValues(damaged).catch(({ code }) => code))
    }
  },
)
