import js from '@eslint/js';
import globals from 'globals';

export default [
  { ignores: ['**/target/', 'dist/', 'hooks/node/agent/'] },
  js.configs.recommended,
  { rules: { eqeqeq: ['error', 'smart'], 'no-var': 'error', 'prefer-const': 'error' } },
  { ignores: ['report/'], languageOptions: { globals: globals.node } },
  { files: ['report/**'], languageOptions: { globals: globals.browser } },
  { files: ['**/*.js'], languageOptions: { sourceType: 'commonjs' } },
];
