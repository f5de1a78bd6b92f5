function mixBits(value) {
  let bits = Math.imul(value ^ (value >>> 16), 0x85ebca6b)
  bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35)
  return (bits ^ (bits >>> 16)) >>> 0
}

/** Returns a uniform uint32 that depends only on its three integer arguments. Each `streamId` is an independent sequence. */
export function computeHash(seed, streamId, index) {
  return mixBits(mixBits(mixBits(seed) + streamId) + Math.imul(index, 0x9e3779b9))
}
