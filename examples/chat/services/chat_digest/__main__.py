from services.chat_digest import service

service.run()
