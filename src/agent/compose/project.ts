/** The parts of `docker compose config --format json` that Pinfold reads. In its text, `$` is doubled. */

export interface Port {
  published?: string;
  protocol?: string;
}

export interface Service {
  profiles?: string[];
  container_name?: string;
  ports?: Port[];
  networks?: Record<string, unknown>;
  volumes?: { type: string; source?: string }[];
  secrets?: { source: string }[];
  configs?: { source: string }[];
  healthcheck?: { test?: string[]; start_interval?: string };
}

export interface Resource {
  name?: string;
  external?: boolean;
  file?: string;
  driver_opts?: { o?: string; device?: string };
}

export interface Project {
  name: string;
  services: Record<string, Service>;
  volumes?: Record<string, Resource>;
  networks?: Record<string, Resource>;
  secrets?: Record<string, Resource>;
  configs?: Record<string, Resource>;
}
