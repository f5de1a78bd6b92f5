import type { DataType, Field, TimeUnit } from '../../columns/types.ts'
import { quoteForMessage } from '../../error.ts'
import { LogicalTypes } from '../format.ts'
import type { SchemaElement, StoredType } from './footer.ts'
import { getLeafType, getPhysicalWidth } from './leaf-type.ts'

/** A field of a Parquet schema, with the definition and repetition levels that identify its rows among the entries of its leaf columns. */
export interface SchemaNode {
  field: Field
  /**
   * The repetition level of this field. An entry of a leaf column starts a new value of the field if its repetition level is at most this
   * and its definition level is at least that of the field's parent.
   */
  repetition: number
  parentDefinition: number
  /** The minimum Parquet definition level at which a value of this field is non-null. */
  nonNullDefinition: number
  children: SchemaNode[]
  /** The leaf columns under this node. A leaf node lists only its own column. */
  leaves: SchemaLeaf[]
  /** The reason why the field cannot be read, or undefined if it can. */
  unsupported: string | undefined
}

export interface SchemaLeaf {
  /** The index of the leaf's column chunk in each row group. */
  chunkIndex: number
  type: DataType
  physicalType: StoredType
  /** Bytes per physical value, or 0 for BYTE_ARRAY. */
  width: number
  maxDefinition: number
  maxRepetition: number
}

interface Tree {
  element: SchemaElement
  children: Tree[]
}

/** The definition and repetition levels accumulated from the ancestors of a node. */
interface Levels {
  definition: number
  repetition: number
}

interface TraversalState {
  int96Unit: TimeUnit
  leafCount: number
}

/** The maximum supported definition or repetition level, because levels are decoded into a Uint8Array. */
const MAX_LEVEL = 255

/** Returns the top-level columns of the schema whose depth-first list is `elements`. INT96 columns become timestamps in `int96Unit`. */
export function readSchema(elements: SchemaElement[], int96Unit: TimeUnit): SchemaNode[] {
  const state = { int96Unit, leafCount: 0 }
  return readTree(elements.values()).children.map((tree) => buildNode(tree, { definition: 0, repetition: 0 }, state))
}

function readTree(elements: Iterator<SchemaElement>): Tree {
  const { value: element, done } = elements.next()
  if (done) throw new Error('its schema ends early')
  const children: Tree[] = []
  while (children.length < element.children) children.push(readTree(elements))
  return { element, children }
}

function buildNode(tree: Tree, parentLevels: Levels, state: TraversalState): SchemaNode {
  const { name, repetition } = tree.element
  if (repetition !== 'REPEATED') return buildValueNode(tree, parentLevels, repetition === 'OPTIONAL', state)
  // A repeated field outside a LIST is a required list of required items.
  return buildNestedNode(name, 'list', parentLevels, false, [buildValueNode(tree, getElementLevels(parentLevels), false, state)])
}

/** Returns the definition and repetition levels of the elements of a list or map, given those of the list or map itself. */
function getElementLevels({ definition, repetition }: Levels): Levels {
  return { definition: definition + 1, repetition: repetition + 1 }
}

/**
 * Builds the field for the Parquet schema subtree `tree`, which is nullable if `optional`; the repetition type of its root is ignored.
 * `parentLevels` holds the parent's definition and repetition levels, and `state` counts the leaf columns.
 */
function buildValueNode(tree: Tree, parentLevels: Levels, optional: boolean, state: TraversalState): SchemaNode {
  const { element, children } = tree
  const nodeLevels = { ...parentLevels, definition: parentLevels.definition + Number(optional) }
  if (children.length === 0) return buildLeafNode(element, parentLevels, optional, state)
  const repeated = children.length === 1 && children[0].element.repetition === 'REPEATED' ? children[0] : undefined
  if (repeated && isMap(element) && repeated.children.length === 2) {
    return buildNestedNode(element.name, 'map', parentLevels, optional, [buildMapEntryNode(repeated, getElementLevels(nodeLevels), state)])
  }
  // A map without values is a list of its keys.
  if (repeated && (isMap(element) || isList(element))) {
    return buildNestedNode(element.name, 'list', parentLevels, optional, [
      buildListElementNode(element.name, repeated, getElementLevels(nodeLevels), state),
    ])
  }
  return buildStructNode(tree, parentLevels, optional, state)
}

function buildStructNode({ element, children }: Tree, parentLevels: Levels, optional: boolean, state: TraversalState): SchemaNode {
  const nodeLevels = { ...parentLevels, definition: parentLevels.definition + Number(optional) }
  const fields = children.map((child) => buildNode(child, nodeLevels, state))
  return buildNestedNode(element.name, 'struct', parentLevels, optional, fields)
}

function isList({ converted, logical }: SchemaElement): boolean {
  return converted === 'LIST' || logical?.[`field_${LogicalTypes.LIST}`] !== undefined
}

/** Returns true if the element is annotated as a map. Some writers use MAP_KEY_VALUE instead of MAP. */
function isMap({ converted, logical }: SchemaElement): boolean {
  return converted === 'MAP' || converted === 'MAP_KEY_VALUE' || logical?.[`field_${LogicalTypes.MAP}`] !== undefined
}

function buildMapEntryNode(repeated: Tree, levels: Levels, state: TraversalState): SchemaNode {
  const entry = buildStructNode(repeated, levels, false, state)
  // Some writers mark keys as optional. `assembleColumn` throws if a key is actually null.
  Object.assign(entry.children[0].field, { name: 'key', required: true })
  entry.children[1].field.name = 'value'
  return entry
}

/**
 * Builds the element field of the list `listName` from its REPEATED child `repeated`, at the definition and repetition `levels`. By
 * Parquet's backward-compatibility rules, `repeated` is the element itself in a legacy list, and otherwise a wrapper around it.
 */
function buildListElementNode(listName: string, repeated: Tree, levels: Levels, state: TraversalState): SchemaNode {
  const { element, children } = repeated
  const isWrapper =
    children.length === 1 && children[0].element.repetition !== 'REPEATED' && !['array', `${listName}_tuple`].includes(element.name)
  return isWrapper ? buildNode(children[0], levels, state) : buildValueNode(repeated, levels, false, state)
}

function createNodeBase(
  name: string,
  type: DataType,
  parentLevels: Levels,
  optional: boolean,
): Pick<SchemaNode, 'field' | 'repetition' | 'parentDefinition' | 'nonNullDefinition'> {
  const field = optional ? { name, type } : { name, type, required: true }
  return {
    field,
    repetition: parentLevels.repetition,
    parentDefinition: parentLevels.definition,
    nonNullDefinition: parentLevels.definition + Number(optional),
  }
}

function buildNestedNode(
  name: string,
  kind: 'list' | 'map' | 'struct',
  parentLevels: Levels,
  optional: boolean,
  children: SchemaNode[],
): SchemaNode {
  const fields = children.map((child) => child.field)
  const duplicateNameReason =
    fields.length > new Set(fields.map((field) => field.name)).size ? `${quoteForMessage(name)} has two fields of one name` : undefined
  return {
    ...createNodeBase(name, { kind, fields }, parentLevels, optional),
    children,
    leaves: children.flatMap((child) => child.leaves),
    unsupported: duplicateNameReason ?? children.find((child) => child.unsupported)?.unsupported,
  }
}

function buildLeafNode(element: SchemaElement, parentLevels: Levels, optional: boolean, state: TraversalState): SchemaNode {
  const { name, type: physicalType } = element
  const leafType = physicalType && getLeafType(physicalType, element, state.int96Unit)
  const type: DataType = leafType ?? { kind: 'null' }
  const node = { ...createNodeBase(name, type, parentLevels, optional), children: [] }
  if (!physicalType) return { ...node, leaves: [], unsupported: `${quoteForMessage(name)} is a group with no fields` }
  const width = getPhysicalWidth(physicalType, element)
  const leaf = {
    chunkIndex: state.leafCount++,
    type,
    physicalType,
    width,
    maxDefinition: node.nonNullDefinition,
    maxRepetition: node.repetition,
  }
  const depthLimitReason = node.nonNullDefinition > MAX_LEVEL ? `it is nested over ${MAX_LEVEL} levels deep` : undefined
  return {
    ...node,
    leaves: [leaf],
    unsupported: leafType ? depthLimitReason : `no type holds its ${physicalType} values marked as ${formatAnnotation(element)}`,
  }
}

function formatAnnotation({ converted, precision, scale }: SchemaElement): string {
  return converted === 'DECIMAL' ? `DECIMAL(${precision},${scale})` : (converted ?? 'they are')
}
