/** Which nodes of each grammar define a name, and which use one. */
import type { Node } from '@vscode/tree-sitter-wasm';
import type { Grammar } from '../system/grammars.ts';

/** A `section`, such as a test or an `impl`, only gives an outline its shape. A `prototype` has its body elsewhere. */
export type Kind = 'function' | 'type' | 'module' | 'variable' | 'field' | 'prototype' | 'section';

/** `owner` is the type that it belongs to, where it does not stand inside that. */
export type Found = { kind: Kind; name: Node | null | undefined; owner?: string };
type Rule = (node: Node) => Found | undefined;
type Rules = { definitions: Record<string, Rule>; uses: string[] };

const field = (node: Node | null | undefined, name: string): Node | undefined =>
  node?.childForFieldName(name) ?? undefined;

function named(kind: Kind, ...types: string[]): Record<string, Rule> {
  return Object.fromEntries(types.map((type) => [type, (node: Node) => ({ kind, name: field(node, 'name') })]));
}

const firstOf = (node: Node | undefined, type: string): Node | undefined =>
  node?.descendantsOfType(type)[0] ?? undefined;

const isFunction = (node: Node | undefined): boolean =>
  /^(arrow_function|function_expression|generator_function|class)$/.test(node?.type ?? '');

function member(node: Node): Found {
  const name = field(node, 'name') ?? field(node, 'property');
  return { kind: isFunction(field(node, 'value')) ? 'function' : 'field', name };
}

const JAVASCRIPT: Rules = {
  definitions: {
    ...named('function', 'function_declaration', 'generator_function_declaration', 'method_definition'),
    ...named('type', 'class_declaration'),
    field_definition: member,
    variable_declarator(node) {
      const name = field(node, 'name');
      if (name?.type !== 'identifier') return undefined;
      const value = field(node, 'value');
      if (isFunction(value)) return { kind: 'function', name };
      const isTop = /^(program|export_statement|ambient_declaration)$/.test(node.parent?.parent?.type ?? '');
      return isTop && !value?.text.startsWith('require(') ? { kind: 'variable', name } : undefined;
    },
    pair: (node) => (isFunction(field(node, 'value')) ? { kind: 'function', name: field(node, 'key') } : undefined),
    assignment_expression(node) {
      if (!isFunction(field(node, 'right'))) return undefined;
      const left = field(node, 'left');
      const owner = field(left, 'object')?.text.replace(/\.prototype$|^(this|(module\.)?exports|module)$/, '');
      return { kind: 'function', name: field(left, 'property'), owner };
    },
    // A test, a route or a handler: a call with a title and a function.
    arguments: (node) =>
      node.firstNamedChild?.type === 'string' && isFunction(node.lastNamedChild ?? undefined)
        ? { kind: 'section', name: node.firstNamedChild }
        : undefined,
  },
  uses: [
    'identifier',
    'property_identifier',
    'private_property_identifier',
    'shorthand_property_identifier',
    'shorthand_property_identifier_pattern',
  ],
};

const TYPESCRIPT: Rules = {
  definitions: {
    ...JAVASCRIPT.definitions,
    ...named(
      'type',
      'abstract_class_declaration',
      'interface_declaration',
      'type_alias_declaration',
      'enum_declaration',
    ),
    ...named('prototype', 'function_signature', 'method_signature', 'abstract_method_signature'),
    ...named('module', 'internal_module'),
    ...named('field', 'property_signature', 'enum_assignment'),
    public_field_definition: member,
  },
  uses: [...JAVASCRIPT.uses, 'type_identifier'],
};

function assigned(type: string): Rule {
  return (node) => (field(node, 'left')?.type === type ? { kind: 'variable', name: field(node, 'left') } : undefined);
}

/** C wraps a name in pointers, arrays and parameter lists, and C++ may put its class in front. */
function declared(node: Node, usual: Kind): Found {
  let [name, kind] = [field(node, 'declarator'), usual];
  const owners: string[] = [];
  while (name && /(_declarator|^qualified_identifier|^template_function)$/.test(name.type)) {
    if (name.type === 'function_declarator' && usual !== 'function' && usual !== 'type') kind = 'prototype';
    const scope = field(name, 'scope');
    if (scope) owners.push((field(scope, 'name') ?? scope).text);
    name = field(name, 'declarator') ?? field(name, 'name') ?? name.lastNamedChild ?? undefined;
  }
  return { kind, name, owner: owners.join('.') };
}

const withBody: Rule = (node) => field(node, 'body') && { kind: 'type', name: field(node, 'name') };

export const RULES: Record<Grammar, Rules> = {
  javascript: JAVASCRIPT,
  typescript: TYPESCRIPT,
  tsx: TYPESCRIPT,
  python: {
    definitions: {
      ...named('function', 'function_definition'),
      ...named('type', 'class_definition'),
      type_alias_statement: (node) => ({ kind: 'type', name: firstOf(node, 'identifier') }),
      assignment: assigned('identifier'),
    },
    uses: ['identifier'],
  },
  go: {
    definitions: {
      ...named('function', 'function_declaration'),
      ...named('type', 'type_spec', 'type_alias'),
      ...named('variable', 'const_spec', 'var_spec'),
      ...named('field', 'field_declaration'),
      ...named('prototype', 'method_elem'),
      method_declaration: (node) => ({
        kind: 'function',
        name: field(node, 'name'),
        owner: firstOf(field(node, 'receiver'), 'type_identifier')?.text,
      }),
    },
    uses: ['identifier', 'field_identifier', 'type_identifier', 'package_identifier'],
  },
  rust: {
    definitions: {
      ...named('function', 'function_item', 'macro_definition'),
      ...named('type', 'struct_item', 'enum_item', 'union_item', 'trait_item', 'type_item'),
      ...named('variable', 'const_item', 'static_item'),
      ...named('field', 'field_declaration', 'enum_variant'),
      ...named('prototype', 'function_signature_item'),
      ...named('module', 'mod_item'),
      impl_item: (node) => ({ kind: 'section', name: firstOf(field(node, 'type'), 'type_identifier') }),
    },
    uses: ['identifier', 'field_identifier', 'type_identifier', 'shorthand_field_identifier'],
  },
  php: {
    definitions: {
      ...named('function', 'function_definition', 'method_declaration'),
      ...named('type', 'class_declaration', 'interface_declaration', 'trait_declaration', 'enum_declaration'),
      const_element: (node) => ({ kind: 'variable', name: firstOf(node, 'name') }),
      property_element: (node) => ({ kind: 'field', name: firstOf(node, 'name') }),
    },
    uses: ['name'],
  },
  java: {
    definitions: {
      ...named('function', 'method_declaration', 'constructor_declaration'),
      ...named('type', 'class_declaration', 'interface_declaration', 'enum_declaration', 'record_declaration'),
      ...named('type', 'annotation_type_declaration'),
      ...named('field', 'enum_constant'),
      field_declaration: (node) => ({ kind: 'field', name: field(field(node, 'declarator'), 'name') }),
    },
    uses: ['identifier', 'type_identifier'],
  },
  ruby: {
    definitions: {
      ...named('function', 'method', 'singleton_method'),
      class(node) {
        const name = field(node, 'name');
        return { kind: 'type', name: field(name, 'name') ?? name, owner: field(name, 'scope')?.text };
      },
      ...named('module', 'module'),
      assignment: assigned('constant'),
    },
    uses: ['identifier', 'constant'],
  },
  'c-sharp': {
    definitions: {
      ...named('function', 'method_declaration', 'constructor_declaration', 'local_function_statement'),
      ...named('type', 'class_declaration', 'interface_declaration', 'struct_declaration', 'enum_declaration'),
      ...named('type', 'record_declaration', 'delegate_declaration'),
      ...named('field', 'property_declaration', 'enum_member_declaration'),
      ...named('module', 'namespace_declaration'),
      field_declaration: (node) => ({ kind: 'field', name: field(firstOf(node, 'variable_declarator'), 'name') }),
    },
    uses: ['identifier'],
  },
  bash: { definitions: named('function', 'function_definition'), uses: ['command_name', 'variable_name'] },
  cpp: {
    definitions: {
      ...named('function', 'preproc_function_def'),
      ...named('variable', 'preproc_def'),
      ...named('type', 'alias_declaration'),
      ...named('field', 'enumerator'),
      ...named('module', 'namespace_definition'),
      class_specifier: withBody,
      struct_specifier: withBody,
      union_specifier: withBody,
      enum_specifier: withBody,
      function_definition: (node) => declared(node, 'function'),
      type_definition: (node) => declared(node, 'type'),
      declaration: (node) => declared(node, 'variable'),
      field_declaration: (node) => declared(node, 'field'),
    },
    uses: ['identifier', 'field_identifier', 'type_identifier', 'namespace_identifier'],
  },
};
