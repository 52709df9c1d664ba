// Requiring this makes Node set up the loader for the imports of a required ES module. `loaders.js` says why.
import 'data:text/javascript,';
