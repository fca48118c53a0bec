export default {
  // Not beside the sources, which are the checkout's own files.
  cacheDir: "/tmp/vite",
  server: {
    host: true,
    allowedHosts: ["web"],
    proxy: { "/api/": process.env.API_URL },
  },
};
