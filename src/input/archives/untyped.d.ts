declare module 'unbzip2-stream/lib/bzip2.js' {
  /** Returns the next `count` bits. A null `count` skips to the next byte boundary. */
  export type Bits = (count: number | null) => number

  export interface BlockDecoder {
    /** Reads a bzip2 stream's header from `bits`, and returns its block size in units of 100,000 bytes. */
    header(bits: Bits): number
    /**
     * Decodes one bzip2 block of at most `size` bytes from `bits`, and passes each byte to `put`. `work` is a scratch buffer. Returns the
     * stream's running `checksum` updated with this block, or null at the end of the stream.
     */
    decompress(bits: Bits, put: (byte: number) => void, work: Int32Array, size: number, checksum: number): number | null
  }

  const library: BlockDecoder
  export default library
}

/** The Deflate64 decoder of zip.js, which that package does not export. build.js resolves this module name to a file inside the package. */
declare module 'zip.js-codec' {
  export const DecompressionStreamZlib: new (format: string) => TransformStream<Uint8Array, Uint8Array>
}
