/**
 * The number of elements in a tile: a small scratch array, held in a module-level constant, through which hot loops process their data. V8
 * compiles an access to a constant array into a single instruction. For any other array it checks the hidden class, length and address at
 * every access, which costs far more than copying data into and out of a tile. V8 treats the array as a constant only if it is assigned to
 * a local before the loop. Likewise, `| 0` on an argument before the loop avoids an integer check in every iteration.
 */
export const TILE_LENGTH = 2048

/** Allocates an array of `TILE_LENGTH` integers. */
export function makeTile(): Int32Array {
  return new Int32Array(TILE_LENGTH)
}

/** Copies up to `TILE_LENGTH` elements of `source`, from index `start`, into `tile`. Returns the number of elements copied. */
export function loadTile(tile: Int32Array, source: Int32Array, start: number): number {
  const count = Math.min(TILE_LENGTH, source.length - start)
  tile.set(count === source.length ? source : source.subarray(start, start + count))
  return count
}

/** Copies the first `count` elements of `tile` to index `offset` of `target`. */
export function storeTile(tile: Int32Array, count: number, target: Int32Array, offset: number): void {
  target.set(count === TILE_LENGTH ? tile : tile.subarray(0, count), offset)
}
