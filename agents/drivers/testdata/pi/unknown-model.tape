$ pi --mode rpc --no-approve --extension /ROOT/run/muster.mjs --session /ROOT/run/pi.jsonl
> {"id":"1","type":"get_state"}
< {"command":"get_state","data":{"autoCompactionEnabled":true,"followUpMode":"one-at-a-time","isCompacting":false,"isStreaming":false,"messageCount":0,"model":{"api":"openai-completions","baseUrl":"http://127.0.0.1:41817/v1","contextWindow":200000,"cost":{"cacheRead":0,"cacheWrite":0,"input":3,"output":15},"id":"big","input":["text","image"],"maxTokens":16384,"name":"big","provider":"mock","reasoning":true},"pendingMessageCount":0,"sessionFile":"/ROOT/run/pi.jsonl","sessionId":"01a2c5bb-1b1b-70ef-9424-9626e46043ae","steeringMode":"one-at-a-time","thinkingLevel":"medium"},"id":"1","success":true,"type":"response"}
> {"id":"2","type":"get_commands"}
< {"command":"get_commands","data":{},"id":"2","success":true,"type":"response"}
> {"id":"3","message":"Tidy the shop.","streamingBehavior":"steer","type":"prompt"}
< {"command":"prompt","data":{"disposition":"started"},"id":"3","success":true,"type":"response"}
< {"type":"agent_start"}
< {"type":"turn_start"}
< {"message":{"content":"","role":"system","timestamp":1798613706618},"type":"message_start"}
< {"message":{"content":"","role":"system","timestamp":1798613706618},"type":"message_end"}
< {"message":{"content":[{"text":"Tidy the shop.","type":"text"}],"role":"user","timestamp":1798613706564},"type":"message_start"}
< {"message":{"content":[{"text":"Tidy the shop.","type":"text"}],"role":"user","timestamp":1798613706564},"type":"message_end"}
< {"id":"f6fd463f-e9df-4b4e-904e-bcde9882187e","method":"input","title":"muster:{\"kind\":\"request\",\"subscription\":false,\"leaf\":\"002c7160\"}","type":"extension_ui_request"}
> {"id":"f6fd463f-e9df-4b4e-904e-bcde9882187e","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"id":"f35375b1-2ab5-4313-bfa3-ec2037872c65","message":"muster:{\"kind\":\"response\",\"status\":404,\"leaf\":\"002c7160\"}","method":"notify","type":"extension_ui_request"}
< {"message":{"api":"openai-completions","content":[],"durationMs":1271,"errorMessage":"404: {\"code\":\"\",\"message\":\"No such model\",\"type\":\"api_error\"}","model":"big","provider":"mock","role":"assistant","stopReason":"error","thinkingLevel":"medium","timestamp":1798613707167,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"type":"message_start"}
< {"message":{"api":"openai-completions","content":[],"durationMs":1271,"errorMessage":"404: {\"code\":\"\",\"message\":\"No such model\",\"type\":\"api_error\"}","model":"big","provider":"mock","role":"assistant","stopReason":"error","thinkingLevel":"medium","timestamp":1798613707167,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"type":"message_end"}
< {"id":"9eeb05f9-e6e8-44a2-a334-4719984299fb","method":"input","title":"muster:{\"kind\":\"pause\",\"leaf\":\"e8b91ffc\"}","type":"extension_ui_request"}
> {"id":"9eeb05f9-e6e8-44a2-a334-4719984299fb","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"message":{"api":"openai-completions","content":[],"durationMs":1271,"errorMessage":"404: {\"code\":\"\",\"message\":\"No such model\",\"type\":\"api_error\"}","model":"big","provider":"mock","role":"assistant","stopReason":"error","thinkingLevel":"medium","timestamp":1798613707167,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"toolResults":[],"type":"turn_end"}
< {"type":"agent_end","willRetry":true}
< {"attempt":1,"delayMs":2000,"errorMessage":"404: {\"code\":\"\",\"message\":\"No such model\",\"type\":\"api_error\"}","maxAttempts":3,"type":"auto_retry_start"}
> {"id":"4","type":"abort_retry"}
< {"entry":{"id":"9705f6bc","parentId":"e8b91ffc","targetId":"e8b91ffc","timestamp":"2026-12-30T06:55:08.654Z","type":"context_edit"},"type":"entry_appended"}
< {"attempt":1,"finalError":"Retry cancelled","success":false,"type":"auto_retry_end"}
< {"command":"abort_retry","id":"4","success":true,"type":"response"}
< {"aborted":false,"type":"agent_settled"}
