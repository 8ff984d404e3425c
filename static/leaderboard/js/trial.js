// The trial page. Without this script, it is one long document.
import { openStage } from "./stage.js";

openStage(document.querySelector("main"));
