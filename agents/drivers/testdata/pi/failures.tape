$ pi --mode rpc --no-approve --extension /ROOT/run/muster.mjs --session /ROOT/run/pi.jsonl
> {"id":"1","type":"get_state"}
< {"command":"get_state","data":{"autoCompactionEnabled":true,"followUpMode":"one-at-a-time","isCompacting":false,"isStreaming":false,"messageCount":0,"model":{"api":"openai-completions","baseUrl":"http://127.0.0.1:34271/v1","contextWindow":200000,"cost":{"cacheRead":0,"cacheWrite":0,"input":3,"output":15},"id":"big","input":["text","image"],"maxTokens":16384,"name":"big","provider":"mock","reasoning":true},"pendingMessageCount":0,"sessionFile":"/ROOT/run/pi.jsonl","sessionId":"01a2c5b9-f526-72f5-8f56-df1c37b0333f","steeringMode":"one-at-a-time","thinkingLevel":"medium"},"id":"1","success":true,"type":"response"}
> {"id":"2","type":"get_commands"}
< {"command":"get_commands","data":{},"id":"2","success":true,"type":"response"}
> {"id":"3","message":"Tidy the shop.","streamingBehavior":"steer","type":"prompt"}
< {"command":"prompt","data":{"disposition":"started"},"id":"3","success":true,"type":"response"}
< {"type":"agent_start"}
< {"type":"turn_start"}
< {"message":{"content":"","role":"system","timestamp":1798613630308},"type":"message_start"}
< {"message":{"content":"","role":"system","timestamp":1798613630308},"type":"message_end"}
< {"message":{"content":[{"text":"Tidy the shop.","type":"text"}],"role":"user","timestamp":1798613630306},"type":"message_start"}
< {"message":{"content":[{"text":"Tidy the shop.","type":"text"}],"role":"user","timestamp":1798613630306},"type":"message_end"}
< {"id":"96a7e113-e7bf-465a-b77f-a20ff709e7e7","method":"input","title":"muster:{\"kind\":\"request\",\"subscription\":false,\"leaf\":\"1684e3b2\"}","type":"extension_ui_request"}
> {"id":"96a7e113-e7bf-465a-b77f-a20ff709e7e7","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"id":"ee733fec-a9ec-495d-b565-2178f6d65de1","message":"muster:{\"kind\":\"response\",\"status\":429,\"retryAfter\":\"7\",\"leaf\":\"1684e3b2\"}","method":"notify","type":"extension_ui_request"}
< {"message":{"api":"openai-completions","content":[],"durationMs":705,"errorMessage":"429: {\"code\":\"\",\"message\":\"Slow down\",\"type\":\"api_error\"}","model":"big","provider":"mock","role":"assistant","stopReason":"error","thinkingLevel":"medium","timestamp":1798613630606,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"type":"message_start"}
< {"message":{"api":"openai-completions","content":[],"durationMs":705,"errorMessage":"429: {\"code\":\"\",\"message\":\"Slow down\",\"type\":\"api_error\"}","model":"big","provider":"mock","role":"assistant","stopReason":"error","thinkingLevel":"medium","timestamp":1798613630606,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"type":"message_end"}
< {"id":"769638c5-e455-4d03-ba9b-e3b3feab8de7","method":"input","title":"muster:{\"kind\":\"pause\",\"leaf\":\"090d929c\"}","type":"extension_ui_request"}
> {"id":"769638c5-e455-4d03-ba9b-e3b3feab8de7","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"message":{"api":"openai-completions","content":[],"durationMs":705,"errorMessage":"429: {\"code\":\"\",\"message\":\"Slow down\",\"type\":\"api_error\"}","model":"big","provider":"mock","role":"assistant","stopReason":"error","thinkingLevel":"medium","timestamp":1798613630606,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"toolResults":[],"type":"turn_end"}
< {"type":"agent_end","willRetry":true}
< {"attempt":1,"delayMs":2000,"errorMessage":"429: {\"code\":\"\",\"message\":\"Slow down\",\"type\":\"api_error\"}","maxAttempts":3,"type":"auto_retry_start"}
> {"id":"4","type":"abort_retry"}
< {"entry":{"id":"51e7ade9","parentId":"090d929c","targetId":"090d929c","timestamp":"2026-12-30T06:53:51.499Z","type":"context_edit"},"type":"entry_appended"}
< {"attempt":1,"finalError":"Retry cancelled","success":false,"type":"auto_retry_end"}
< {"command":"abort_retry","id":"4","success":true,"type":"response"}
< {"aborted":false,"type":"agent_settled"}
> {"id":"5","message":"Go on from where you were.","streamingBehavior":"steer","type":"prompt"}
< {"command":"prompt","data":{"disposition":"started"},"id":"5","success":true,"type":"response"}
< {"type":"agent_start"}
< {"type":"turn_start"}
< {"message":{"content":[{"text":"Go on from where you were.","type":"text"}],"role":"user","timestamp":1798613631557},"type":"message_start"}
< {"message":{"content":[{"text":"Go on from where you were.","type":"text"}],"role":"user","timestamp":1798613631557},"type":"message_end"}
< {"id":"b4314dbf-3a33-4ece-9df0-4e8ffd24de5b","method":"input","title":"muster:{\"kind\":\"request\",\"subscription\":false,\"leaf\":\"6c3b66b4\"}","type":"extension_ui_request"}
> {"id":"b4314dbf-3a33-4ece-9df0-4e8ffd24de5b","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"id":"2288bb69-29bf-4ee9-acb9-c6454088ca54","message":"muster:{\"kind\":\"response\",\"status\":500,\"leaf\":\"6c3b66b4\"}","method":"notify","type":"extension_ui_request"}
< {"message":{"api":"openai-completions","content":[],"durationMs":110,"errorMessage":"500: {\"code\":\"\",\"message\":\"Overloaded\",\"type\":\"api_error\"}","model":"big","provider":"mock","role":"assistant","stopReason":"error","thinkingLevel":"medium","timestamp":1798613631584,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"type":"message_start"}
< {"message":{"api":"openai-completions","content":[],"durationMs":110,"errorMessage":"500: {\"code\":\"\",\"message\":\"Overloaded\",\"type\":\"api_error\"}","model":"big","provider":"mock","role":"assistant","stopReason":"error","thinkingLevel":"medium","timestamp":1798613631584,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"type":"message_end"}
< {"id":"380097d9-9df9-48e0-91d0-11ac6684415b","method":"input","title":"muster:{\"kind\":\"pause\",\"leaf\":\"5e861ac7\"}","type":"extension_ui_request"}
> {"id":"380097d9-9df9-48e0-91d0-11ac6684415b","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"message":{"api":"openai-completions","content":[],"durationMs":110,"errorMessage":"500: {\"code\":\"\",\"message\":\"Overloaded\",\"type\":\"api_error\"}","model":"big","provider":"mock","role":"assistant","stopReason":"error","thinkingLevel":"medium","timestamp":1798613631584,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"toolResults":[],"type":"turn_end"}
< {"type":"agent_end","willRetry":true}
< {"attempt":1,"delayMs":2000,"errorMessage":"500: {\"code\":\"\",\"message\":\"Overloaded\",\"type\":\"api_error\"}","maxAttempts":3,"type":"auto_retry_start"}
< {"entry":{"id":"ecd5ac2b","parentId":"5e861ac7","targetId":"5e861ac7","timestamp":"2026-12-30T06:53:51.731Z","type":"context_edit"},"type":"entry_appended"}
> {"id":"6","type":"abort_retry"}
< {"attempt":1,"finalError":"Retry cancelled","success":false,"type":"auto_retry_end"}
< {"command":"abort_retry","id":"6","success":true,"type":"response"}
< {"aborted":false,"type":"agent_settled"}
> {"id":"7","message":"Go on from where you were.","streamingBehavior":"steer","type":"prompt"}
< {"command":"prompt","data":{"disposition":"started"},"id":"7","success":true,"type":"response"}
< {"type":"agent_start"}
< {"type":"turn_start"}
< {"message":{"content":[{"text":"Go on from where you were.","type":"text"}],"role":"user","timestamp":1798613631749},"type":"message_start"}
< {"message":{"content":[{"text":"Go on from where you were.","type":"text"}],"role":"user","timestamp":1798613631749},"type":"message_end"}
< {"id":"923b432a-60d0-4b85-81d5-b71fe78cfe81","method":"input","title":"muster:{\"kind\":\"request\",\"subscription\":false,\"leaf\":\"ba547fe8\"}","type":"extension_ui_request"}
> {"id":"923b432a-60d0-4b85-81d5-b71fe78cfe81","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"id":"696ec3e0-9e94-411f-93b3-a09642b11540","message":"muster:{\"kind\":\"response\",\"status\":401,\"leaf\":\"ba547fe8\"}","method":"notify","type":"extension_ui_request"}
< {"message":{"api":"openai-completions","content":[],"durationMs":82,"errorMessage":"401: {\"code\":\"\",\"message\":\"Bad key\",\"type\":\"api_error\"}","model":"big","provider":"mock","role":"assistant","stopReason":"error","thinkingLevel":"medium","timestamp":1798613631771,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"type":"message_start"}
< {"message":{"api":"openai-completions","content":[],"durationMs":82,"errorMessage":"401: {\"code\":\"\",\"message\":\"Bad key\",\"type\":\"api_error\"}","model":"big","provider":"mock","role":"assistant","stopReason":"error","thinkingLevel":"medium","timestamp":1798613631771,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"type":"message_end"}
< {"id":"db8f2318-7fdf-4ccd-95cc-02d1c91432d3","method":"input","title":"muster:{\"kind\":\"pause\",\"leaf\":\"85c85409\"}","type":"extension_ui_request"}
> {"id":"db8f2318-7fdf-4ccd-95cc-02d1c91432d3","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"message":{"api":"openai-completions","content":[],"durationMs":82,"errorMessage":"401: {\"code\":\"\",\"message\":\"Bad key\",\"type\":\"api_error\"}","model":"big","provider":"mock","role":"assistant","stopReason":"error","thinkingLevel":"medium","timestamp":1798613631771,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"toolResults":[],"type":"turn_end"}
< {"type":"agent_end","willRetry":true}
< {"attempt":1,"delayMs":2000,"errorMessage":"401: {\"code\":\"\",\"message\":\"Bad key\",\"type\":\"api_error\"}","maxAttempts":3,"type":"auto_retry_start"}
< {"entry":{"id":"ff3c162f","parentId":"85c85409","targetId":"85c85409","timestamp":"2026-12-30T06:53:51.897Z","type":"context_edit"},"type":"entry_appended"}
> {"id":"8","type":"abort_retry"}
< {"attempt":1,"finalError":"Retry cancelled","success":false,"type":"auto_retry_end"}
< {"command":"abort_retry","id":"8","success":true,"type":"response"}
< {"aborted":false,"type":"agent_settled"}
> {"id":"9","message":"Go on from where you were.","streamingBehavior":"steer","type":"prompt"}
< {"command":"prompt","data":{"disposition":"started"},"id":"9","success":true,"type":"response"}
< {"type":"agent_start"}
< {"type":"turn_start"}
< {"message":{"content":[{"text":"Go on from where you were.","type":"text"}],"role":"user","timestamp":1798613631919},"type":"message_start"}
< {"message":{"content":[{"text":"Go on from where you were.","type":"text"}],"role":"user","timestamp":1798613631919},"type":"message_end"}
< {"id":"fbc6cb50-f5f3-4fbe-8fcb-1b23e2b3873c","method":"input","title":"muster:{\"kind\":\"request\",\"subscription\":false,\"leaf\":\"51304c7b\"}","type":"extension_ui_request"}
> {"id":"fbc6cb50-f5f3-4fbe-8fcb-1b23e2b3873c","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"id":"373da9f0-e87d-47de-aeb4-30c1481ec1c4","message":"muster:{\"kind\":\"response\",\"status\":200,\"leaf\":\"51304c7b\"}","method":"notify","type":"extension_ui_request"}
< {"message":{"api":"openai-completions","content":[],"model":"big","provider":"mock","role":"assistant","stopReason":"pending","timestamp":1798613632038,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"type":"message_start"}
< {"assistantMessageEvent":{"contentIndex":0,"type":"text_start"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}}
< {"assistantMessageEvent":{"contentIndex":0,"delta":"Half","type":"text_delta"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}}
< {"message":{"api":"openai-completions","content":[{"text":"Half","type":"text"}],"durationMs":440,"errorMessage":"terminated: other side closed (UND_ERR_SOCKET)","model":"big","provider":"mock","responseId":"OW3VT4EYOBIU","role":"assistant","stopReason":"error","thinkingLevel":"medium","timestamp":1798613632038,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"type":"message_end"}
< {"id":"cb1d1d2d-ee26-49d2-af26-be15f770fe0c","method":"input","title":"muster:{\"kind\":\"pause\",\"leaf\":\"57520b54\"}","type":"extension_ui_request"}
> {"id":"cb1d1d2d-ee26-49d2-af26-be15f770fe0c","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"message":{"api":"openai-completions","content":[{"text":"Half","type":"text"}],"durationMs":440,"errorMessage":"terminated: other side closed (UND_ERR_SOCKET)","model":"big","provider":"mock","responseId":"OW3VT4EYOBIU","role":"assistant","stopReason":"error","thinkingLevel":"medium","timestamp":1798613632038,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"toolResults":[],"type":"turn_end"}
< {"type":"agent_end","willRetry":true}
< {"attempt":1,"delayMs":2000,"errorMessage":"terminated: other side closed (UND_ERR_SOCKET)","maxAttempts":3,"type":"auto_retry_start"}
< {"entry":{"id":"c7e6e223","parentId":"57520b54","targetId":"57520b54","timestamp":"2026-12-30T06:53:52.497Z","type":"context_edit"},"type":"entry_appended"}
> {"id":"10","type":"abort_retry"}
< {"attempt":1,"finalError":"Retry cancelled","success":false,"type":"auto_retry_end"}
< {"command":"abort_retry","id":"10","success":true,"type":"response"}
< {"aborted":false,"type":"agent_settled"}
> {"id":"11","message":"Go on from where you were.","streamingBehavior":"steer","type":"prompt"}
< {"command":"prompt","data":{"disposition":"started"},"id":"11","success":true,"type":"response"}
< {"type":"agent_start"}
< {"type":"turn_start"}
< {"message":{"content":[{"text":"Go on from where you were.","type":"text"}],"role":"user","timestamp":1798613632563},"type":"message_start"}
< {"message":{"content":[{"text":"Go on from where you were.","type":"text"}],"role":"user","timestamp":1798613632563},"type":"message_end"}
< {"id":"b7c75bd1-5d5b-4690-9cd4-4831ba0cbdab","method":"input","title":"muster:{\"kind\":\"request\",\"subscription\":false,\"leaf\":\"772f7bcc\"}","type":"extension_ui_request"}
> {"id":"b7c75bd1-5d5b-4690-9cd4-4831ba0cbdab","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"id":"678da6bf-5b26-420d-997f-7dffe5e19048","message":"muster:{\"kind\":\"response\",\"status\":200,\"leaf\":\"772f7bcc\"}","method":"notify","type":"extension_ui_request"}
< {"message":{"api":"openai-completions","content":[],"model":"big","provider":"mock","role":"assistant","stopReason":"pending","timestamp":1798613632616,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0,"output":0,"total":0},"input":0,"output":0,"totalTokens":0}},"type":"message_start"}
< {"assistantMessageEvent":{"contentIndex":0,"type":"text_start"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}}
< {"assistantMessageEvent":{"contentIndex":0,"delta":"And so on","type":"text_delta"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}}
< {"assistantMessageEvent":{"content":"And so on","contentIndex":0,"type":"text_end"},"type":"message_update","usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}}
< {"message":{"api":"openai-completions","content":[{"text":"And so on","type":"text"}],"durationMs":129,"model":"big","provider":"mock","rawStopReason":"length","responseId":"MD3X7SWPTH6N","role":"assistant","stopReason":"length","thinkingLevel":"medium","timestamp":1798613632616,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}},"type":"message_end"}
< {"id":"68c93509-26a8-43d8-bb24-142f2ab2c55f","method":"input","title":"muster:{\"kind\":\"pause\",\"leaf\":\"7c697faf\"}","type":"extension_ui_request"}
> {"id":"68c93509-26a8-43d8-bb24-142f2ab2c55f","type":"extension_ui_response","value":"{\"ok\":true,\"text\":\"\"}"}
< {"message":{"api":"openai-completions","content":[{"text":"And so on","type":"text"}],"durationMs":129,"model":"big","provider":"mock","rawStopReason":"length","responseId":"MD3X7SWPTH6N","role":"assistant","stopReason":"length","thinkingLevel":"medium","timestamp":1798613632616,"usage":{"cacheRead":0,"cacheWrite":0,"cost":{"cacheRead":0,"cacheWrite":0,"input":0.003,"output":0.00075,"total":0.00375,"totalFromProvider":false},"input":1000,"output":50,"reasoning":0,"totalTokens":1050}},"toolResults":[],"type":"turn_end"}
< {"type":"agent_end","willRetry":false}
< {"entry":{"id":"e45b6e13","parentId":"7c697faf","targetId":"7c697faf","timestamp":"2026-12-30T06:53:52.840Z","type":"context_edit"},"type":"entry_appended"}
< {"aborted":false,"type":"agent_settled"}
