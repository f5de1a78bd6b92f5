/**
 * The Date that a user's callback receives for a timestamp with sub-millisecond digits. Its time is rounded down to the millisecond, and it
 * keeps the remaining nanoseconds until one of its setters is called.
 */
export class PreciseDate extends Date {
  #nanoseconds = 0

  /** Returns a date at `milliseconds` since the Unix epoch plus `nanoseconds`. Returns a plain Date if `nanoseconds` is 0. */
  static create(milliseconds: number, nanoseconds: number): Date {
    if (nanoseconds === 0) return new Date(milliseconds)
    const date = new PreciseDate(milliseconds)
    date.#nanoseconds = nanoseconds
    return date
  }

  /** Returns the sub-millisecond part of `date` in nanoseconds, which is 0 for a plain Date. */
  static getNanoseconds(date: Date): number {
    return #nanoseconds in date ? date.#nanoseconds : 0
  }

  static {
    for (const name of Object.getOwnPropertyNames(Date.prototype).filter((name) => name.startsWith('set'))) {
      const setter = Date.prototype[name as 'setTime']
      Object.defineProperty(PreciseDate.prototype, name, {
        configurable: true,
        writable: true,
        value(this: PreciseDate, ...args: [number]): number {
          this.#nanoseconds = 0
          return setter.apply(this, args)
        },
      })
    }
  }
}
