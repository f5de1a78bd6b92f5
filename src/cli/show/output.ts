import { asCsvhiveError, getSystemCode } from '../../error.ts'

/** Writes `texts` to standard output with backpressure. Returns without an error if the pipe is closed early, as by `| head`. */
export async function writeOutput(texts: Iterable<string> | AsyncIterable<string | Uint8Array>): Promise<void> {
  // Each write's callback gets the error. Without a listener, the stream would throw it as well.
  process.stdout.on('error', () => {})
  for await (const text of texts) {
    const error = await new Promise((resolve) => process.stdout.write(text, resolve))
    if (getSystemCode(error) === 'EPIPE') return
    if (error) throw asCsvhiveError(error, 'write to standard output')
  }
}
