// The tasks of each list, in PostgreSQL.
import postgres from "postgres";
import { HttpError } from "./http.js";

const UNIQUE_VIOLATION = "23505";

const sql = postgres(process.env.DATABASE_URL, { max: 4, onnotice: () => {} });

export async function migrate() {
  await sql`
    create table if not exists tasks (
      id integer generated always as identity primary key,
      list text not null,
      title text not null,
      done boolean not null default false,
      unique (list, title)
    )`;
}

export const ping = () => sql`select 1`;

function refuseDuplicate(error) {
  throw error.code === UNIQUE_VIOLATION ? new HttpError(409, "That task is already on the list") : error;
}

function only([task]) {
  if (!task) throw new HttpError(404, "There is no such task");
  return task;
}

export function find(list, search) {
  return sql`
    select id, title, done from tasks
    where list = ${list} and strpos(lower(title), lower(${search})) > 0
    order by id`;
}

/** Adds all of the titles, or none. */
export function add(list, titles) {
  const rows = titles.map((title) => ({ list, title }));
  return sql`insert into tasks ${sql(rows)} returning id, title, done`.catch(refuseDuplicate);
}

export function change(list, id, fields) {
  return sql`update tasks set ${sql(fields)} where list = ${list} and id = ${id} returning id, title, done`
    .catch(refuseDuplicate)
    .then(only);
}

export function remove(list, id) {
  return sql`delete from tasks where list = ${list} and id = ${id} returning id, title, done`.then(only);
}

export async function removeDone(list) {
  return (await sql`delete from tasks where list = ${list} and done`).count;
}

export async function count(list) {
  const [counts] = await sql`
    select count(*)::int as total, (count(*) filter (where done))::int as done
    from tasks where list = ${list}`;
  return counts;
}
