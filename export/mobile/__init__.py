"""The monitor as a folder for an app: one model file, and wrappers for JavaScript, Kotlin and Swift."""
