import { createHash } from 'node:crypto'
import { releaseBuffer } from '../../columns/garbage.ts'
import { getErrorMessage } from '../../error.ts'
import { loadDependency, requireUncached } from '../../installed.ts'
import { createUnsupportedArchiveError } from '../formats.ts'
import type { Lookahead } from '../lookahead.ts'
import type { Chunks } from '../origin.ts'
import { createWindowLimitError } from './corruption.ts'
import {
  type BlockSizes,
  encodeStreamEnd,
  encodeStreamHeader,
  getCheckLength,
  HEADER_BYTES,
  iterateBlockChunks,
  NO_CHECK,
  SHA256_CHECK,
} from './xz-container.ts'

type Library = typeof import('xz-decompress')

/** Idle instances of the xz-decompress module. An instance decodes one stream at a time, so each open stream needs its own. */
const idleLibraries: Library[] = []

/**
 * Yields the decompressed bytes of all xz streams in `input`. `name` is used in error messages. The xz-decompress package rejects SHA-256
 * checksums, so the container is parsed here, and each block is passed to it as a separate stream, with a supported checksum or none.
 */
export async function* decompressXz(input: Lookahead, name: string): Chunks {
  do {
    const check = (await input.peek(HEADER_BYTES))[7]
    await expectBytes(input, encodeStreamHeader(check), 'invalid header')
    const blocks: BlockSizes[] = []
    // The index starts with a zero, and a block never does.
    while ((await input.peek())[0]) {
      const sizes = { stored: 0, unpacked: 0 }
      yield* check === SHA256_CHECK ? decodeSha256Block(input, sizes, name) : decodeStream(wrapBlock(input, check, sizes), name)
      blocks.push(sizes)
    }
    await expectBytes(input, encodeStreamEnd(check, blocks), 'invalid index')
  } while (await input.skipPadding())
}

async function* decodeSha256Block(input: Lookahead, sizes: BlockSizes, name: string): Chunks {
  const hash = createHash('sha256')
  for await (const chunk of decodeStream(wrapBlock(input, NO_CHECK, sizes), name)) {
    hash.update(chunk)
    yield chunk
  }
  await expectBytes(input, hash.digest(), 'wrong checksum')
}

async function* wrapBlock(input: Lookahead, check: number, sizes: BlockSizes): AsyncGenerator<Uint8Array> {
  yield encodeStreamHeader(check)
  yield* iterateBlockChunks(input, sizes)
  yield Buffer.concat([await input.take(getCheckLength(check)), encodeStreamEnd(check, [sizes])])
}

async function expectBytes(input: Lookahead, expected: Buffer, errorMessage: string): Promise<void> {
  if (!expected.equals(await input.take(expected.length))) throw new Error(errorMessage)
}

async function* decodeStream(chunks: AsyncGenerator<Uint8Array>, name: string): Chunks {
  let stopped = false
  async function pull(controller: ReadableStreamDefaultController<Uint8Array>): Promise<void> {
    if (stopped) throw new Error('stopped')
    const next = await chunks.next()
    if (next.done) controller.close()
    else controller.enqueue(next.value)
  }
  const xz = idleLibraries.pop() ?? loadDependency('xz-decompress', (require) => requireUncached<Library>(require.resolve('xz-decompress')))
  // The high-water mark of 0 prevents prefetching, because a chunk is valid only until the next chunk is read.
  const reader = new xz.XzReadableStream(new ReadableStream({ pull }, { highWaterMark: 0 })).getReader()
  try {
    for (let next = await reader.read(); !next.done; next = await reader.read()) {
      yield next.value
      releaseBuffer(next.value)
    }
  } catch (error) {
    throw translateError(error, name)
  } finally {
    // Cancelling during a pull frees the decoder twice. Failing the input stream frees it once, after at most one chunk.
    stopped = true
    while (!(await reader.read().catch(() => ({ done: true }))).done);
    // Only one instance is kept for the next block, because an instance never releases its memory.
    idleLibraries[0] = xz
  }
}

/** Translates the numeric XZ Embedded error code in `error` into a descriptive error for the input `name`. */
function translateError(error: unknown, name: string): unknown {
  const code = /error code (\d+)/.exec(getErrorMessage(error))?.[1]
  if (code === '3' || code === '4') return createWindowLimitError(name, 'xz')
  if (code === '6') return createUnsupportedArchiveError(name, 'an xz file with a filter other than LZMA2')
  return code ? new Error('invalid data or a wrong checksum') : error
}
