import { type DataType, type Field, isNumber } from '../../columns/types.ts'
import { widenType } from '../../columns/widen.ts'
import * as T from '../../csv/fields/type-flags.ts'
import type { Profile } from '../../csv/infer/observations.ts'
import type { ColumnPlan } from '../../csv/plan.ts'
import type { EvolvingSchema } from '../../dataset/commit/evolve.ts'
import type { Job } from '../job.ts'
import type { PlanSettings } from '../plan/plan.ts'
import { resolveFinalTypes } from './column-types.ts'
import { scanTypes } from './scan.ts'

/** A function that runs `work` in a new job over the same inputs, with the existing dataset's column types overridden by `settings`. */
type WithJob = <T>(settings: Pick<PlanSettings, 'stored' | 'untyped'>, work: (job: Job) => Promise<T>) => Promise<T>

/**
 * Returns the existing dataset's `fields`, each widened if an input value does not fit its type and a wider type holds both. `withJob`
 * gives access to the input. A type that cannot widen is unchanged, so that the build fails with the line of the invalid value.
 */
export async function widenExistingColumns({ fields, untyped }: EvolvingSchema, withJob: WithJob): Promise<Field[]> {
  const misfitting = await withJob({ stored: fields, untyped }, (job) => job.executor.findMisfittingColumns(job))
  if (misfitting.size === 0) return fields
  return withJob({ stored: fields, untyped: [...untyped, ...misfitting] }, async (job) => {
    const isRequested = ({ name }: ColumnPlan): boolean => misfitting.has(name)
    const states = await scanTypes(job, isRequested, isRequested)
    const inputFields = resolveFinalTypes(job.plan, states).fields
    return fields.map((field, i) => {
      const widerType =
        misfitting.has(field.name) &&
        findWiderType(
          field.type,
          inputFields[i].type,
          states.map((columns) => columns[i].profile),
        )
      return widerType ? { ...field, type: widerType } : field
    })
  })
}

function findWiderType(existingType: DataType, inputType: DataType, profiles: Profile[]): DataType | undefined {
  if (existingType.kind !== 'decimal' || !isNumber(inputType)) return widenType(existingType, inputType)
  // The digit counts exclude fields with an ambiguous separator, such as `1.250`.
  const isAmbiguous = profiles.some(({ typeFlags }) => typeFlags & T.AMBIGUOUS_SEPARATORS)
  const integerDigits = Math.max(isAmbiguous ? 6 : 0, ...profiles.map((profile) => profile.whole))
  const scale = Math.max(isAmbiguous && inputType.kind !== 'int64' ? 3 : 0, ...profiles.map((profile) => profile.scale))
  return widenType(existingType, { kind: 'decimal', precision: integerDigits + scale, scale })
}
