import { defineConfig } from 'vite';
import manifest from './package.json' with { type: 'json' };

/**
 * Bundles the engine, which starts several times faster than it does from `node_modules`. Only `dependencies`,
 * the packages that carry native programs or data files, stay outside the bundle.
 */
export default defineConfig({
  ssr: { noExternal: true, external: Object.keys(manifest.dependencies) },
  build: {
    ssr: true,
    target: 'node22',
    outDir: 'out/engine',
    rolldownOptions: {
      input: { cli: 'src/cli/main.ts', desktop: 'src/server/desktop.ts', 'parse-worker': 'src/code/parse-worker.ts' },
      output: {
        // Flat, so that a chunk lies as deep below the package's root as a source file does.
        chunkFileNames: '[name]-[hash].js',
        // V8 keeps a chunk's text in memory, and at twice the size if one character is not Latin. Names and lines stay.
        comments: { legal: true, annotation: false, jsdoc: false },
        minify: { compress: false, mangle: false, codegen: { removeWhitespace: false, asciiOnly: true } },
      },
    },
  },
});
