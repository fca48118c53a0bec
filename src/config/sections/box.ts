import * as z from "zod";
import { port } from "../values.ts";

export const boxSection = z
  .strictObject({
    image: z
      .string()
      .regex(/^[A-Za-z0-9][\w.:/@-]*$/, { error: 'must be an image\'s name, such as "node:22"' })
      .optional()
      .describe("The box's image. By default Debian, with git, Node and the Docker CLI."),
    dockerfile: z
      .string()
      .min(1)
      .optional()
      .describe("Builds the box's image instead. Its folder is the build's context."),
    packages: z
      .array(z.string().regex(/^[a-z0-9][\w.+:=~/-]+$/, { error: "must be a Debian package's name" }))
      .max(256)
      .default([])
      .describe("Installed in the box with apt-get."),
    ports: z
      .array(port)
      .max(64)
      .default([])
      .describe("Servers in the box to publish on the host's localhost."),
  })
  .refine(({ image, dockerfile }) => !(image && dockerfile), {
    path: ["dockerfile"],
    error: "cannot be set together with image",
  });

export type BoxSettings = z.output<typeof boxSection>;

export const boxExample = `[box]
# image = "node:22"                # by default Debian, with git, Node and the Docker CLI
# dockerfile = "dev/Dockerfile"    # instead of image; its folder is the build's context
# packages = ["make", "python3"]   # installed with apt-get
# ports = [3000]                   # servers in the box to publish on the host's localhost
`;
