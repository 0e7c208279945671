import { createClient } from "@rbs-core/client";
import { offlineStorage } from "@rbs-core/client/offline";
import { createHooks } from "@rbs-core/client/react";
import type { Project } from "./rbs-types";

/** The build fills this in. */
declare const SERVER_URL: string;

export const rbs = createClient<Project>({ url: SERVER_URL, projectId: "chat", offline: offlineStorage() });

export const { useUser, useDocument, useCollection, useStatus, useFileUrl } = createHooks(rbs);
