import { defineConfig } from "vite";
import { licences } from "./tools/licences.js";

export default defineConfig({
  base: "./",
  plugins: [licences()],
  build: {
    outDir: "../web/static",
    emptyOutDir: true,
    target: "es2022",
    assetsInlineLimit: 0,
    cssCodeSplit: false,
    modulePreload: false,
    reportCompressedSize: false,
    rollupOptions: {
      // The build is committed, so its names stay the same from one build to the next.
      output: { entryFileNames: "app.js", chunkFileNames: "[name].js", assetFileNames: "app[extname]" },
    },
  },
});
