// Checks objects against an Alloy specification, from tests. `index.d.ts` documents the API.
'use strict';

const { review, reviewAtEnd } = require('./review.js');
const { EmbeeError } = require('./server.js');
const { ConformanceError, Spec, adapt, assertConforms } = require('./spec.js');
const { watch } = require('./watch.js');

reviewAtEnd();

module.exports = { ConformanceError, EmbeeError, Spec, adapt, assertConforms, review, watch };
