/** Returns random generators (mulberry32) for `seed`. `words` draws from a vocabulary with a skewed distribution. */
export function createRandom(seed) {
  let state = seed | 0
  const next = () => {
    state = (state + 0x6d2b79f5) | 0
    let t = Math.imul(state ^ (state >>> 15), state | 1)
    t ^= t + Math.imul(t ^ (t >>> 7), t | 61)
    return ((t ^ (t >>> 14)) >>> 0) / 2 ** 32
  }
  const int = (n) => Math.floor(next() * n)
  const pick = (list) => list[int(list.length)]
  const skewed = (n) => Math.floor(n ** next()) - 1
  const writer = (syllable) => {
    const vocabulary = Array.from({ length: 20_000 }, () => createArray(1 + int(3), syllable).join(''))
    return (count) => createArray(count, () => vocabulary[skewed(vocabulary.length)]).join(' ')
  }
  const words = writer(() => pick('bcdfghklmnprstvw') + pick('aeiou') + pick(['', '', 'n', 'r', 's']))
  return { next, int, pick, skewed, writer, words }
}

export function createArray(count, createItem) {
  const items = []
  for (let i = 0; i < count; i++) items.push(createItem(i))
  return items
}
