$ pi --mode rpc --no-approve --extension /ROOT/run/muster.mjs --session /ROOT/run/pi.jsonl
> {"id":"1","type":"get_state"}
< {"command":"get_state","data":{"autoCompactionEnabled":true,"followUpMode":"one-at-a-time","isCompacting":false,"isStreaming":false,"messageCount":0,"model":{"api":"openai-completions","baseUrl":"http://127.0.0.1:46251/v1","contextWindow":200000,"cost":{"cacheRead":0,"cacheWrite":0,"input":3,"output":15},"id":"big","input":["text","image"],"maxTokens":16384,"name":"big","provider":"mock","reasoning":true},"pendingMessageCount":0,"sessionFile":"/ROOT/run/pi.jsonl","sessionId":"01a2b237-27ae-7655-93c1-5c4825d858f8","steeringMode":"one-at-a-time","thinkingLevel":"medium"},"id":"1","success":true,"type":"response"}
> {"id":"2","message":"Tidy the shop.","streamingBehavior":"steer","type":"prompt"}
< {"command":"prompt","data":{"disposition":"started"},"id":"2","success":true,"type":"response"}
< {"type":"agent_start"}
< {"type":"turn_start"}
< {"message":{"content":"","role":"system","timestamp":1798286289400},"type":"message_start"}
< {"message":{"content":"","role":"system","timestamp":1798286289400},"type":"message_end"}
< {"message":{"content":[{"text":"Tidy the shop.","type":"text"}],"role":"user","timestamp":1798286289399},"type":"message_start"}
< {"message":{"content":[{"text":"Tidy the shop.","type":"text"}],"role":"user","timestamp":1798286289399},"type":"message_end"}
< {"id":"7765ebdc-b566-4fc7-a1cd-dd0700fb4654","method":"input","title":"muster:{\"kind\":\"request\",\"subscription\":false,\"leaf\":\"389dad0b\"}","type":"extension_ui_request"}
> {"id":"7765ebdc-b566-4fc7-a1cd-dd0700fb4654","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"id":"fe920b00-4fb8-4221-8c55-92b76951ac0c","message":"muster:{\"kind\":\"response\",\"status\":404,\"leaf\":\"389dad0b\"}","method":"notify","type":"extension_ui_request"}
< {"message":{"api":"openai-completions","content":[],"durationMs":250,"errorMessage":"404: {\"code\":\"\",\"message\":\"No such model\",\"type\":\"api_error\"}","model":"big","provider":"mock","role":"assistant","stopReason":"error","thinkingLevel":"medium","timestamp":1798286289635,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"type":"message_start"}
< {"message":{"api":"openai-completions","content":[],"durationMs":250,"errorMessage":"404: {\"code\":\"\",\"message\":\"No such model\",\"type\":\"api_error\"}","model":"big","provider":"mock","role":"assistant","stopReason":"error","thinkingLevel":"medium","timestamp":1798286289635,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"type":"message_end"}
< {"id":"52083a20-2d06-4338-8284-ed4adff97b3a","method":"input","title":"muster:{\"kind\":\"pause\",\"leaf\":\"2093afd7\"}","type":"extension_ui_request"}
> {"id":"52083a20-2d06-4338-8284-ed4adff97b3a","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"message":{"api":"openai-completions","content":[],"durationMs":250,"errorMessage":"404: {\"code\":\"\",\"message\":\"No such model\",\"type\":\"api_error\"}","model":"big","provider":"mock","role":"assistant","stopReason":"error","thinkingLevel":"medium","timestamp":1798286289635,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"toolResults":[],"type":"turn_end"}
< {"type":"agent_end","willRetry":true}
< {"attempt":1,"delayMs":2000,"errorMessage":"404: {\"code\":\"\",\"message\":\"No such model\",\"type\":\"api_error\"}","maxAttempts":3,"type":"auto_retry_start"}
< {"entry":{"id":"c94ca705","parentId":"2093afd7","targetId":"2093afd7","timestamp":"2026-12-26T11:58:09.923Z","type":"context_edit"},"type":"entry_appended"}
> {"id":"3","type":"abort_retry"}
< {"attempt":1,"finalError":"Retry cancelled","success":false,"type":"auto_retry_end"}
< {"command":"abort_retry","id":"3","success":true,"type":"response"}
< {"aborted":false,"type":"agent_settled"}
