// A page is a function of {api, project, version, params, href, remember, signal} that gives its nodes.

import { backupsPage } from "/console/pages/backups.js";
import { configurationPage } from "/console/pages/configuration.js";
import { deadLettersPage } from "/console/pages/dead-letters.js";
import { documentsPage } from "/console/pages/documents.js";
import { limitsPage } from "/console/pages/limits.js";
import { overviewPage } from "/console/pages/overview.js";
import { rolesPage } from "/console/pages/roles.js";
import { rulesPage } from "/console/pages/rules.js";
import { schedulesPage } from "/console/pages/schedules.js";
import { sendPage } from "/console/pages/send.js";
import { servicesPage } from "/console/pages/services.js";
import { slowQueriesPage } from "/console/pages/slow-queries.js";
import { usersPage } from "/console/pages/users.js";

export const PAGES = [
  { id: "overview", title: "Overview", icon: "pulse", render: overviewPage },
  { id: "documents", title: "Documents", icon: "document", render: documentsPage },
  { id: "send", title: "Send", icon: "send", render: sendPage },
  { id: "rules", title: "Rules", icon: "shield", render: rulesPage },
  { id: "roles", title: "Roles and access", icon: "lock", render: rolesPage },
  { id: "limits", title: "Rate limits", icon: "gauge", render: limitsPage },
  { id: "slow-queries", title: "Slow queries", icon: "gauge", render: slowQueriesPage },
  { id: "services", title: "Services", icon: "box", render: servicesPage },
  { id: "schedules", title: "Schedules", icon: "clock", render: schedulesPage },
  { id: "dead-letters", title: "Dead letters", icon: "inbox", render: deadLettersPage },
  { id: "users", title: "Users", icon: "user", render: usersPage },
  { id: "backups", title: "Backups", icon: "archive", render: backupsPage },
  { id: "configuration", title: "Configuration", icon: "sliders", render: configurationPage },
];
