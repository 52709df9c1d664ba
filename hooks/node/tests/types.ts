// Compiled by tsc and never run: the declarations fit both their users and the implementation.
import type * as declared from '../index.d.ts';
import spec = require('../spec.js');
import watching = require('../watch.js');

const { Spec, assertConforms, watch }: Pick<typeof declared, 'Spec' | 'assertConforms' | 'watch'> = {
  ...spec,
  ...watching,
};

assertConforms(new Spec('list.als', { preds: ['sorted'], timeout: null }), new Map());
watch(new URL('file:///list.als'), Map).stop();
// @ts-expect-error: a specification is needed.
assertConforms([]);
