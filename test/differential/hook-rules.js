// The parameters and pure functions that the hooks and the model share. `id` is a number, or null in a short row.

export const MAX_PRICE = 990

/** Returns false for every third block of `blockSize` ids. A large block empties whole batches and chunks. */
export function passesFilter(id, { blockSize }) {
  return id === null || Math.floor(id / blockSize) % 3 !== 1
}

/** Returns the value of the added column, which is an integer below `firstFractionalId`. */
export function computeWeight(id, { firstFractionalId }) {
  if (id === null) return 0
  return id < firstFractionalId ? id * 3 : id + 0.25
}
