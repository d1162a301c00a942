import { header } from "../ui.js";

export default async () => header("Overview");
