node_type: User
domain: Core
description: A person or a bot with an account
label: username
tenant_column: organization_id

properties:
  id: { type: int64, description: The user's id }
  username: { type: string, description: The handle that follows @ }
  name: { type: string, description: The display name }
  state: { type: string, description: "Whether the account can be used, such as active or blocked" }
  user_type:
    type: enum
    description: A human, or the kind of bot
    values:
      0: human
      1: support_bot
      2: alert_bot
      3: visual_review_bot
      4: service_user
      5: ghost
      6: project_bot
      7: migration_bot
      8: security_bot
      9: automation_bot
      10: security_policy_bot
      11: admin_bot
      13: service_account
      15: placeholder
      16: duo_code_review_bot
      17: import_user
  email: { type: string, admin_only: true, description: The primary address }
  organization_id: { type: int64, description: The organization that owns the account }
  created_at: { type: timestamp, nullable: true, description: When it was created }
  updated_at: { type: timestamp, nullable: true, description: When it was last changed }
  is_admin: { type: boolean, source: admin, admin_only: true, description: Whether it administers the instance }

etl:
  source: siphon_users
  optional_columns: [admin]
  scope: global
