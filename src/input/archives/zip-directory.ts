import { type FileEntry, Reader, ZipReader } from '@zip.js/zip.js/lib/zip-core-custom.js'
import { fillFrom, type Origin } from '../origin.ts'

/** Adapts a random-access input (`Origin`) of known size to the reader interface of zip.js. */
class OriginReader extends Reader<Origin> {
  readonly #origin: Origin

  constructor(origin: Origin) {
    super(origin)
    this.#origin = origin
    this.size = origin.size ?? 0
  }

  override readUint8Array(position: number, length: number): Promise<Uint8Array> {
    // `length` is clamped because it comes from the file, which may be corrupt.
    return fillFrom(this.#origin, new Uint8Array(Math.max(0, Math.min(length, this.size - position))), position)
  }
}

/** Returns the file entries in the central directory of the zip file that `origin` reads. */
export async function listZipFiles(origin: Origin): Promise<FileEntry[]> {
  // No entry is extracted to disk, so no file name is unsafe.
  const entries = await new ZipReader(new OriginReader(origin)).getEntries({ filenameValidation: 'tolerant' })
  return entries.filter((entry): entry is FileEntry => !entry.directory)
}
