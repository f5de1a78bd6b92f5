import { buildDataset } from 'csvhive'
import { expect, test } from 'vitest'
import { setUp } from '../support.ts'

test.each(['headers', 'sparkConf', 'clients'])('an invalid `%s` is refused without its value', async (name) => {
  const { input, root } = setUp('a\n1\n')
  const error = await buildDataset(input, root, { [name]: 'Authorization: Bearer hunter2' }).catch((thrown) => thrown)
  expect([error.code, error.message.includes(name), error.message.includes('hunter2')]).toEqual(['OPTION', true, false])
})
